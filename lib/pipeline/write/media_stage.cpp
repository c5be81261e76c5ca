// Applies validation results, the size filters, and the changes of annotations.
#include "pipeline/write/media_stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/options.h"
#include "pipeline/sample_images.h"
#include "pipeline/write/alignment.h"

namespace shard {
namespace {

void replace_payload(PendingSample& pending, std::size_t member, std::string content) {
  const Bytes payload = as_bytes(pending.rewritten.emplace_back(std::move(content)));
  pending.members[member].payload = payload.data();
  pending.members[member].size = payload.size();
  pending.rearranged = true;
}

}  // namespace

MediaStage::MediaStage(const Job& job, const PackOptions& options, const Sources& sources,
                       std::span<const std::string> columns, bool trusts_shards)
    : job_(job),
      sources_(sources),
      options_(options.images),
      media_(options.media),
      columns_(columns),
      trusts_shards_(trusts_shards),
      validator_(options_, job.memory_bytes()),
      file_memory_(job.memory_for(memory_share::large_media_files), job.memory_bytes()) {}

bool MediaStage::validates(const PlannedMember& member) const {
  if (trusts_shards_ && member.range.crc) return false;
  const MediaKind kind = media_kind(member.field);
  if (kind == MediaKind::image) return options_.mode != ImageMode::trust;
  return kind != MediaKind::none && media_.mode != MediaMode::trust;
}

bool MediaStage::may_rewrite(const PlannedSample& sample) const {
  return rewrites_images(options_) &&
         std::ranges::any_of(sample.members, is_image_field, &PlannedMember::field);
}

bool MediaStage::is_streamed(const PlannedMember& member) const {
  return member.size > 0 && !member.is_generated() && is_recording_field(member.field) &&
         validates(member);
}

std::uint64_t MediaStage::bytes_needed(const PlannedMember& member) const {
  if (options_.mode == ImageMode::trust || is_recording_field(member.field)) return 0;
  if (is_image_field(member.field))
    return validates(member) && MediaValidator::can_load(member.field, member.size) ? member.size
                                                                                    : 0;
  const bool is_searched = rewrites_images(options_) && !options_.allow_misaligned;
  return is_searched ? labels::searched_bytes(member.field, member.size) : 0;
}

/// Never more than bytes_needed(), so that verdicts do not depend on what fits the memory.
std::string_view MediaStage::content_of(const PendingSample& pending, std::size_t member) const {
  const std::byte* payload = pending.members[member].payload;
  if (payload != nullptr) return as_text({payload, bytes_needed(pending.planned->members[member])});
  const auto head = pending.heads.find(member);
  return head == pending.heads.end() ? std::string_view() : head->second;
}

/// A member of a shard, or one made from a table, has no file of its own.
Location MediaStage::place_of(const PlannedSample& sample, const PlannedMember& member) const {
  if (!member.path.empty()) return locate(sources_, member);
  return {.path = sources_[member.source].root(), .key = sample.key};
}

MemoryBudget::Lease MediaStage::lease_for(const PlannedSample& sample) {
  std::uint64_t bytes = 0;
  for (const PlannedMember& member : sample.members) bytes += bytes_needed(member);
  return file_memory_.lease(bytes, locate(sources_, sample.first_file()));
}

MediaResult MediaStage::validate(const PendingSample& pending, std::size_t member,
                                 bool is_selected) {
  if (const auto streamed = pending.streamed.find(member); streamed != pending.streamed.end())
    return streamed->second.result();
  const PlannedMember& planned = pending.planned->members[member];
  if (is_recording_field(planned.field)) {
    return validator_.validate(planned.field, planned.size,
                               as_text({pending.members[member].payload, planned.size}), {});
  }
  return validator_.validate(planned.field, planned.size, content_of(pending, member),
                             place_of(*pending.planned, planned), is_selected);
}

void MediaStage::process(PendingSample& pending, ShardLog& log) {
  const PlannedSample& sample = *pending.planned;
  std::map<std::size_t, MediaResult> results;
  for (std::size_t i = 0; i < sample.members.size(); ++i) {
    const PlannedMember& member = sample.members[i];
    if (!validates(member)) continue;
    job_.checkpoint();
    const bool is_selected = is_chosen_image(options_, sample, member.field);
    MediaResult result = validate(pending, i, is_selected);
    if (result.is_avif) log.has_avif = true;
    if (result.is_bad()) {
      const Issue& why = result.issues[0];
      pending.kept = false;
      log.skips.add_fault(
          sample.skipped(member, {.reason = why.at({}).code, .message = why.to_message()}));
      return;
    }
    if (const auto why = result.media  ? filter(*result.media)
                         : is_selected ? filter(result.original)
                                       : std::nullopt) {
      pending.kept = false;
      log.skips.add_filtered(sample.skipped(member, *why));
      return;
    }
    if (const auto why = lacks_column(sample, member.field, result)) {
      pending.kept = false;
      log.skips.add_fault(sample.skipped(member, *why));
      return;
    }
    results.emplace(i, std::move(result));
  }
  if (results.empty()) check_unpaired(pending, log);
  if (const std::optional<Skip> why = align(pending, results, log)) {
    pending.kept = false;
    log.skips.add_fault(*why);
    return;
  }
  for (auto& [member, result] : results) apply_result(pending, member, std::move(result), log);
  if (!std::ranges::is_sorted(pending.members, {}, &MemberData::field)) {
    std::ranges::sort(pending.members, {}, &MemberData::field);
    pending.rearranged = true;
  }
}

std::optional<Skip> MediaStage::filter(const MediaInfo& info) const {
  const char* option = info.duration < media_.min_duration.value_or(0) ? "min_duration" : nullptr;
  if (info.duration > media_.max_duration.value_or(info.duration)) option = "max_duration";
  if (option == nullptr) return std::nullopt;
  return Skip{.reason = option,
              .message = message("this file lasts {:.3f} s, which is outside the limit set by <{}>",
                                 info.duration, option)};
}

std::optional<Skip> MediaStage::filter(image::Size size) const {
  if (size.pixels() == 0) return std::nullopt;  // it could not be decoded, so its size is unknown
  const auto because = [&](const char* option) {
    return Skip{
        .reason = option,
        .message = message("this image is {}x{} pixels, which is outside the limit set by <{}>",
                           size.width, size.height, option)};
  };
  if (size.shorter() < options_.min_side.value_or(0)) return because("min_side");
  if (options_.max_aspect && size.longer() > *options_.max_aspect * size.shorter())
    return because("max_aspect");
  return std::nullopt;
}

/// The columns were planned from the files' names, which do not show whether a file becomes a JPEG.
std::optional<Skip> MediaStage::lacks_column(const PlannedSample& sample, std::string_view field,
                                             const MediaResult& result) const {
  if (columns_.empty() || !is_encoded_image(options_, sample, field) ||
      result.is_jpeg == is_decodable(image_format_of(field).value()) ||
      is_one_of(result.is_jpeg ? "jpg" : field, columns_)) {
    return std::nullopt;
  }
  const auto unchecked = std::ranges::find(result.issues, IssueCode::unchecked, &Issue::code);
  if (unchecked == result.issues.end() || result.is_jpeg) {
    return Skip{
        .reason = "wrong_extension",
        .message = message(
            "this file's extension does not match its format, so the dataset has no column for the "
            "encoded JPEG. Give the file the correct extension, or pass <to webdataset>")};
  }
  return Skip{
      .reason = "image_unsupported",
      .message =
          message("this file is ") + unchecked->detail +
          message(
              ", which cannot be converted to JPEG, and the dataset has no column for {}. Convert "
              "the file with another tool, or pass <to webdataset> to store it unchanged{}",
              field, unchecked->remedy.empty() ? "" : ". " + unchecked->remedy)};
}

std::vector<labels::SideMember> MediaStage::side_members(const PendingSample& pending) const {
  std::vector<labels::SideMember> members;
  for (std::size_t i = 0; i < pending.members.size(); ++i) {
    const PlannedMember& member = pending.planned->members[i];
    if (!is_media_field(member.field))
      members.push_back({member.field, member.size, content_of(pending, i)});
  }
  return members;
}

/// An annotation file that is named unlike its image becomes a sample of its own.
void MediaStage::check_unpaired(const PendingSample& pending, ShardLog& log) const {
  if ((!options_.resize && !options_.max_side) || options_.allow_misaligned) return;
  const PlannedSample& sample = *pending.planned;
  const labels::FoundCoordinates found = labels::find_coordinates(side_members(pending), {});
  if (found.misalignment < labels::Misalignment::pixels) return;
  const Message why = message(
      "this sample has {} but no image. If the matching image is in another sample and was "
      "resized, the two are now misaligned. Leave out <resize> and <max_side>, or pass "
      "<allow_misaligned> to accept this",
      found.misalignment == labels::Misalignment::mask ? "a mask" : "pixel coordinates");
  log.findings.add(Severity::warning, "maybe_misaligned",
                   {.path = sample.find(found.field)->path, .key = sample.key}, why.text);
}

/// The plan has made sure that at most one image of a sample is rewritten.
std::optional<Skip> MediaStage::align(PendingSample& pending,
                                      std::map<std::size_t, MediaResult>& results, ShardLog& log) {
  const auto changed = std::ranges::find_if(
      results, [](const auto& entry) { return entry.second.resized || entry.second.rotated; });
  if (changed == results.end() || options_.allow_misaligned) return std::nullopt;
  const PlannedSample& planned = *pending.planned;
  ChangedSample sample{
      planned, changed->first, place_of(planned, planned.members[changed->first]), {}, results};
  for (std::size_t i = 0; i < planned.members.size(); ++i)
    sample.contents.push_back(content_of(pending, i));
  if (std::optional<Skip> why = keep_aligned(sample, validator_.images, log.findings)) return why;
  for (auto& [member, text] : sample.annotations) replace_payload(pending, member, std::move(text));
  return std::nullopt;
}

void MediaStage::apply_result(PendingSample& pending, std::size_t member, MediaResult result,
                              ShardLog& log) const {
  const PlannedMember& planned = pending.planned->members[member];
  MemberData& data = pending.members[member];
  if (result.original.pixels() > 0) {
    data.image = {result.original.width, result.original.height, result.stored.width,
                  result.stored.height, std::move(result.seek_points)};
  }
  if (result.media) {
    data.media = result.media;
    log.sample_rates.add(planned.field, *result.media, pending.planned->key);
  } else if ((media_.min_duration || media_.max_duration) && is_recording_field(planned.field)) {
    log.findings.add(Severity::warning, "duration_unknown",
                     {.path = planned.path, .key = pending.planned->key},
                     "this file was kept, but its duration is unknown, so it may be outside the "
                     "limits. Convert it to WAV, FLAC, MP3, Ogg, MP4 or Matroska");
  }
  if (result.is_jpeg && is_encoded_image(options_, *pending.planned, planned.field))
    data.field = "jpg";
  if (result.rewritten) {
    replace_payload(pending, member, std::move(*result.rewritten));
    ++log.rewritten;
  }

  bool troublesome = false;
  for (const Issue& issue : result.issues) {
    const bool unchecked = issue.code == IssueCode::unchecked;
    if (issue.severity() == Severity::note && !unchecked &&
        issue.code != IssueCode::media_unchecked)
      continue;
    log.findings.add(issue.at({.path = planned.path, .key = pending.planned->key}));
    log.unchecked += unchecked ? 1 : 0;
    troublesome = troublesome || issue.is_fixable();
  }
  log.troublesome += troublesome ? 1 : 0;
  log.examined += is_image_field(planned.field) ? 1 : 0;
}

}  // namespace shard
