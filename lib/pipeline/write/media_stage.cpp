// Applies validation results, the size filters, and the guard against misaligned annotations.
#include "pipeline/write/media_stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/common/text.h"
#include "pipeline/options.h"

namespace shard {
namespace {

std::string_view payload_of(const MemberData& member) {
  return member.payload == nullptr ? "" : as_text({member.payload, member.size});
}

bool may_hold_boxes(std::string_view field) {
  return is_one_of(extension_of(field), std::array{"json", "xml"});
}

/// Looks for the keywords of Pascal VOC, COCO, LabelMe and similar formats. YOLO's boxes are
/// fractions, which survive a resize.
bool holds_boxes(std::string_view text) {
  constexpr std::array tags{"<bndbox", "<polygon", "<box "};
  constexpr std::array keys{"bbox",    "bboxes",   "box",          "boxes",  "box2d",    "xmin",
                            "polygon", "polygons", "segmentation", "points", "keypoints"};
  std::string lowered = ascii_lower(text);
  const auto holds = [&](const std::string& word) {
    return lowered.find(word) != std::string::npos;
  };
  if (std::ranges::any_of(tags, holds)) return true;
  std::erase_if(lowered, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  return std::ranges::any_of(keys,
                             [&](const char* key) { return holds(fmt::format("\"{}\":", key)); });
}

}  // namespace

MediaStage::MediaStage(const Job& job, const ImageOptions& options, const Sources& sources)
    : job_(job),
      sources_(sources),
      options_(options),
      validator_(options_, job.memory_bytes()),
      file_memory_(job.memory_for(memory_share::large_media_files), job.memory_bytes()) {}

bool MediaStage::looks_at(const PlannedMember& member) const {
  if (!active()) return false;
  if (is_media_field(member.field)) return MediaValidator::can_load(member.field, member.size);
  return rewrites_images(options_) && may_hold_boxes(member.field) &&
         member.size <= image::max_file_bytes;
}

std::uint64_t MediaStage::bytes_needed(const PlannedMember& member) const {
  if (active() && is_media_field(member.field))
    return MediaValidator::bytes_needed(member.field, member.size);
  return looks_at(member) ? member.size : 0;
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
    MediaResult result =
        validator_.validate(member.field, member.size, payload_of(pending.members[i]),
                            locate(sources_, member), is_selected);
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
    results.emplace_back(i, std::move(result));
  }
  for (auto& [member, result] : results) {
    if (result.reshaped && !options_.allow_misaligned) require_no_annotation(pending, member);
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
        .message = message("at {}x{} pixels it fails <{}>", size.width, size.height, option)};
  };
  if (size.shorter() < options_.min_side.value_or(0)) return because("min_side");
  if (options_.max_aspect && size.longer() > *options_.max_aspect * size.shorter())
    return because("max_aspect");
  return std::nullopt;
}

void MediaStage::require_no_annotation(const PendingSample& pending, std::size_t image) const {
  const std::vector<PlannedMember>& members = pending.planned->members;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const std::string& field = members[i].field;
    const bool is_mask = i != image && (media_kind(field) == MediaKind::image ||
                                        is_one_of(field, std::array{"mask", "seg"}));
    const bool has_boxes = may_hold_boxes(field) &&
                           (!looks_at(members[i]) || holds_boxes(payload_of(pending.members[i])));
    if (!is_mask && !has_boxes) continue;
    throw make_error(
        ErrorKind::usage, locate(sources_, members[image]),
        message(
            "resizing or turning it would misalign the {} in {}; leave out <resize> and <max_side> "
            "and pass <no_orient>, or accept that with <allow_misaligned>",
            is_mask ? "mask" : "pixel coordinates",
            members[i].is_generated() ? "its annotations" : locate(sources_, members[i]).path));
  }
}

void MediaStage::apply_result(PendingSample& pending, std::size_t member, MediaResult result,
                              ShardLog& log) const {
  const PlannedMember& planned = pending.planned->members[member];
  MemberData& data = pending.members[member];
  if (result.original.pixels() > 0) {
    data.image_sizes = {result.original.width, result.original.height, result.stored.width,
                        result.stored.height};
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
    troublesome = troublesome || (!unchecked && issue.code != IssueCode::suspect);
  }
  log.troublesome += troublesome ? 1 : 0;
  log.examined += is_image_field(planned.field) ? 1 : 0;
}

}  // namespace shard
