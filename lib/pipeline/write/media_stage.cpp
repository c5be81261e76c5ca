// Applies validation results, the size filters, and the guard against misaligned annotations.
#include "pipeline/write/media_stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/options.h"

namespace shard {
namespace {

const char* wording_of(labels::Misalignment misalignment) {
  if (misalignment == labels::Misalignment::mask) return "mask";
  return misalignment == labels::Misalignment::pixels ? "pixel coordinates" : "coordinates";
}

/// The options that keep the image from being resized or rotated.
Message how_to_avoid(const MediaResult& result) {
  if (!result.rotated) return message("leave out <resize> and <max_side>");
  return result.resized ? message("leave out <resize> and <max_side> and pass <no_orient>")
                        : message("pass <no_orient>");
}

}  // namespace

MediaStage::MediaStage(const Job& job, const ImageOptions& options, const Sources& sources,
                       std::span<const std::string> columns)
    : job_(job),
      sources_(sources),
      options_(options),
      columns_(columns),
      validator_(options_, job.memory_bytes()),
      file_memory_(job.memory_for(memory_share::large_media_files), job.memory_bytes()) {}

std::uint64_t MediaStage::bytes_needed(const PlannedMember& member) const {
  if (!active()) return 0;
  if (is_media_field(member.field)) return MediaValidator::bytes_needed(member.field, member.size);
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

void MediaStage::process(PendingSample& pending, ShardLog& log) {
  const PlannedSample& sample = *pending.planned;
  std::vector<std::pair<std::size_t, MediaResult>> results;
  for (std::size_t i = 0; i < sample.members.size(); ++i) {
    const PlannedMember& member = sample.members[i];
    if (!is_media_field(member.field)) continue;
    job_.checkpoint();
    const bool is_selected = is_selected_image(member.field, options_.field);
    MediaResult result = validator_.validate(member.field, member.size, content_of(pending, i),
                                             place_of(sample, member), is_selected);
    if (result.is_avif) log.has_avif = true;
    if (result.is_bad()) {
      const Issue& why = result.issues[0];
      pending.kept = false;
      log.skips.add_fault(
          sample.skipped(member, {.reason = why.at({}).code, .message = why.to_message()}));
      return;
    }
    if (const auto why = is_selected ? filter(result.original) : std::nullopt) {
      pending.kept = false;
      log.skips.add_filtered(sample.skipped(member, *why));
      return;
    }
    if (const auto why = lacks_column(member.field, result)) {
      pending.kept = false;
      log.skips.add_fault(sample.skipped(member, *why));
      return;
    }
    results.emplace_back(i, std::move(result));
  }
  if (results.empty()) check_unpaired(pending, log);
  for (auto& [member, result] : results) {
    if ((result.resized || result.rotated) && !options_.allow_misaligned)
      check_alignment(pending, member, result, log);
    apply_result(pending, member, std::move(result), log);
  }
  if (!std::ranges::is_sorted(pending.members, {}, &MemberData::field)) {
    std::ranges::sort(pending.members, {}, &MemberData::field);
    pending.rearranged = true;
  }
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
std::optional<Skip> MediaStage::lacks_column(std::string_view field,
                                             const MediaResult& result) const {
  if (columns_.empty() || !is_encoded_image(options_, field) ||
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

void MediaStage::check_alignment(const PendingSample& pending, std::size_t image,
                                 const MediaResult& result, ShardLog& log) const {
  const PlannedSample& sample = *pending.planned;
  const auto mask = std::ranges::find_if(sample.members, [&](const PlannedMember& member) {
    return &member != &sample.members[image] && is_image_field(member.field);
  });
  const labels::FoundCoordinates found =
      mask != sample.members.end()
          ? labels::FoundCoordinates{labels::Misalignment::mask, mask->field}
          : labels::find_coordinates(
                side_members(pending),
                {result.original.width, result.original.height, result.rotated});
  if (found.misalignment == labels::Misalignment::none) return;

  const PlannedMember& holder = *sample.find(found.field);
  const std::string name = fmt::format("the sample's {} field{}", holder.field,
                                       holder.path.empty() ? "" : " (" + holder.path + ")");
  const char* change = result.rotated ? "rotating" : "resizing";
  if (found.misalignment == labels::Misalignment::possible) {
    const Message why = message(
                            "{} may contain coordinates. If it does, {} the image has misaligned "
                            "them. To avoid that, ",
                            name, change) +
                        how_to_avoid(result) +
                        message(". If there are no coordinates, pass <allow_misaligned>");
    log.findings.add(Severity::warning, "maybe_misaligned",
                     {.path = sample.members[image].path, .key = sample.key}, why.text);
    return;
  }
  throw make_error(ErrorKind::usage, place_of(sample, sample.members[image]),
                   message("{} this image would misalign the {} in {}. To avoid that, ", change,
                           wording_of(found.misalignment), name) +
                       how_to_avoid(result) +
                       message(". To accept the misalignment, pass <allow_misaligned>"));
}

void MediaStage::apply_result(PendingSample& pending, std::size_t member, MediaResult result,
                              ShardLog& log) const {
  const PlannedMember& planned = pending.planned->members[member];
  MemberData& data = pending.members[member];
  if (result.original.pixels() > 0) {
    data.image = {result.original.width, result.original.height, result.stored.width,
                  result.stored.height, std::move(result.seek_points)};
  }
  if (result.is_jpeg && is_encoded_image(options_, planned.field)) data.field = "jpg";
  if (result.rewritten) {
    const Bytes payload = as_bytes(pending.rewritten.emplace_back(std::move(*result.rewritten)));
    data.payload = payload.data();
    data.size = payload.size();
    pending.rearranged = true;
    ++log.rewritten;
  }

  bool troublesome = false;
  for (const Issue& issue : result.issues) {
    const bool unchecked = issue.code == IssueCode::unchecked;
    if (issue.severity() == Severity::note && !unchecked) continue;
    log.findings.add(issue.at({.path = planned.path, .key = pending.planned->key}));
    log.unchecked += unchecked ? 1 : 0;
    troublesome = troublesome || issue.is_fixable();
  }
  log.troublesome += troublesome ? 1 : 0;
  log.examined += is_image_field(planned.field) ? 1 : 0;
}

}  // namespace shard
