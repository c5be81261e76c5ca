#include "pipeline/write/media_stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/common/text.h"
#include "formats/media/kind.h"
#include "pipeline/options.h"
#include "source/files/file_names.h"

namespace shard {
namespace {

std::string_view payload_of(const MemberData& member) {
  return as_text({member.payload, member.size});
}

bool may_hold_boxes(std::string_view field) {
  return is_one_of(extension_of(field), std::array{"json", "xml"});
}

/// By the words of Pascal VOC, COCO, LabelMe and their kin. YOLO's boxes are fractions, and
/// survive.
bool holds_boxes(std::string_view text) {
  constexpr std::array tags{"<bndbox", "<polygon", "<box "};
  constexpr std::array keys{"bbox",    "bboxes",   "box",          "boxes",  "box2d",    "xmin",
                            "polygon", "polygons", "segmentation", "points", "keypoints"};
  std::string plain = ascii_lower(text);
  const auto holds = [&](const std::string& word) { return plain.find(word) != std::string::npos; };
  if (std::ranges::any_of(tags, holds)) return true;
  std::erase_if(plain, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  return std::ranges::any_of(keys,
                             [&](const char* key) { return holds(fmt::format("\"{}\":", key)); });
}

}  // namespace

MediaStage::MediaStage(const Job& job, const ImageOptions& options, const Sources& sources)
    : job_(job),
      sources_(sources),
      options_(options),
      processor_(options_, job.memory_bytes()),
      file_memory_(job.memory_for(memory_share::large_media_files), job.memory_bytes()) {}

bool MediaStage::looks_at(const PlannedMember& member) const {
  return active() && member.size <= image::max_file_bytes &&
         (is_media_field(member.field) ||
          (rewrites_images(options_) && may_hold_boxes(member.field)));
}

MemoryBudget::Lease MediaStage::lease_for(const PlannedSample& sample) {
  std::uint64_t bytes = 0;
  for (const PlannedMember& member : sample.members) bytes += looks_at(member) ? member.size : 0;
  return file_memory_.lease(bytes, locate(sources_, sample.first_file()));
}

void MediaStage::process(PendingSample& draft, ShardLog& notes) {
  const PlannedSample& sample = *draft.planned;
  std::vector<std::pair<std::size_t, image::ImageResult>> results;
  for (std::size_t i = 0; i < sample.members.size(); ++i) {
    const PlannedMember& member = sample.members[i];
    if (!is_media_field(member.field)) continue;
    const image::ImageResult& result = results.emplace_back(i, examine(draft, i)).second;
    if (result.is_bad()) {
      const Finding why = result.issues[0].at({});
      draft.kept = false;
      notes.skips.add_fault(sample.skipped(member, {.reason = why.code, .message = why.message}));
      return;
    }
    if (const auto why =
            is_chosen_image(options_, member.field) ? filter(result.original) : std::nullopt) {
      draft.kept = false;
      notes.skips.add_filtered(sample.skipped(member, *why));
      return;
    }
  }
  for (auto& [member, result] : results) {
    if (result.reshaped && !options_.allow_misaligned) require_no_annotation(draft, member);
    adopt(draft, member, std::move(result), notes);
  }
  if (!std::ranges::is_sorted(draft.members, {}, &MemberData::field)) {
    std::ranges::sort(draft.members, {}, &MemberData::field);
    draft.rearranged = true;
  }
}

image::ImageResult MediaStage::examine(const PendingSample& draft, std::size_t member) {
  job_.checkpoint();
  const PlannedMember& planned = draft.planned->members[member];
  if (!looks_at(planned)) return {.issues = {image::oversized_file()}};
  return processor_.examine(payload_of(draft.members[member]), planned.field,
                            locate(sources_, planned), is_chosen_image(options_, planned.field));
}

std::optional<Skip> MediaStage::filter(image::Size size) const {
  if (size.pixels() == 0) return std::nullopt;  // it could not be decoded, so there is no telling
  const auto because = [&](const char* reason, const char* option) {
    return Skip{
        .reason = reason,
        .message = fmt::format("at {}x{} pixels it fails {}", size.width, size.height, option)};
  };
  if (size.shorter() < options_.min_side.value_or(0)) return because("min_side", "--min-side");
  if (options_.max_aspect && size.longer() > *options_.max_aspect * size.shorter()) {
    return because("max_aspect", "--max-aspect");
  }
  return std::nullopt;
}

void MediaStage::require_no_annotation(const PendingSample& draft, std::size_t image) const {
  const std::vector<PlannedMember>& members = draft.planned->members;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const std::string& field = members[i].field;
    const bool is_mask =
        i != image && (is_media_field(field) || is_one_of(field, std::array{"mask", "seg"}));
    const bool has_boxes = may_hold_boxes(field) &&
                           (!looks_at(members[i]) || holds_boxes(payload_of(draft.members[i])));
    if (!is_mask && !has_boxes) continue;
    throw Error(
        ErrorKind::usage, locate(sources_, members[image]),
        fmt::format(
            "resizing or turning it would misalign the {} in {}; leave out --resize "
            "and --max-side and pass --no-orient, or accept that with "
            "--allow-misaligned",
            is_mask ? "mask" : "pixel coordinates",
            members[i].is_generated() ? "its annotations" : locate(sources_, members[i]).path));
  }
}

void MediaStage::adopt(PendingSample& draft, std::size_t member, image::ImageResult result,
                       ShardLog& notes) const {
  const PlannedMember& planned = draft.planned->members[member];
  MemberData& data = draft.members[member];
  if (result.original.pixels() > 0) {
    data.picture = {result.original.width, result.original.height, result.stored.width,
                    result.stored.height};
  }
  if (result.is_jpeg && is_encoded_image(options_, planned.field)) data.field = "jpg";
  if (result.rewritten) {
    const Bytes payload = as_bytes(draft.rewritten.emplace_back(std::move(*result.rewritten)));
    data.payload = payload.data();
    data.size = payload.size();
    draft.rearranged = true;
    ++notes.rewritten;
  }

  bool troublesome = false;
  for (const image::Issue& issue : result.issues) {
    const bool unchecked = issue.code == image::IssueCode::unchecked;
    if (issue.severity() == Severity::note && !unchecked) continue;
    notes.findings.add(issue.at({.path = planned.path, .key = draft.planned->key}));
    notes.unchecked += unchecked ? 1 : 0;
    troublesome = troublesome || (!unchecked && issue.code != image::IssueCode::suspect);
  }
  notes.troublesome += troublesome ? 1 : 0;
  ++notes.examined;
}

}  // namespace shard
