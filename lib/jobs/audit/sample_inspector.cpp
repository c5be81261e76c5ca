// Validates a sample's media, scores and hashes its main image, and reads its labels.
#include "jobs/audit/sample_inspector.h"

#include <fmt/format.h>

#include <algorithm>

#include "jobs/audit/labels/label_check.h"
#include "jobs/audit/labels/mask_sizes.h"
#include "source/files/file_names.h"

namespace shard::audit {
namespace {

/// Prefers `jpg` to `mask.png`. Null if the sample has no image.
const MemberInput* main_image_of(const SampleInput& sample) {
  const MemberInput* best = nullptr;
  for (const MemberInput& member : sample.members) {
    if (!is_image_field(member.field)) continue;
    if (best == nullptr || is_mask_beside(best->field, member.field) ||
        (is_primary_image_field(member.field) && !is_primary_image_field(best->field)))
      best = &member;
  }
  return best;
}

std::optional<Digest> digest_of(const SampleInput& sample) {
  std::vector<const MemberInput*> parts = content_of(sample.members);
  std::ranges::sort(parts, {}, &MemberInput::field);
  if (parts.empty()) return std::nullopt;
  Digester digester;
  for (const MemberInput* part : parts) {
    if (!part->content) return std::nullopt;
    digester.begin_part(part->size);
    digester.add(*part->content);
  }
  return digester.digest();
}

}  // namespace

bool SampleInspector::wants(std::string_view field, std::uint64_t size, bool is_loose,
                            const std::function<Location()>& where) const {
  const auto is_named = [&](const std::string& name) { return names_member(name, field); };
  const bool is_label = is_label_field(field) || std::ranges::any_of(config_.by, is_named) ||
                        is_named(config_.seconds_field);
  if (config_.duplicates == Duplicates::none) {
    if (is_image_field(field)) {
      if (!(validates(is_loose) || config_.reads_labels()) ||
          !MediaValidator::can_load(field, size))
        return false;
    } else if (is_media_field(field)) {
      return is_loose && MediaValidator::can_load(field, size);
    } else if (!config_.reads_labels() || !is_label || size > max_label_bytes) {
      return false;
    }
  }
  if (size > job_.memory_bytes()) throw_out_of_budget(size, where());
  return true;
}

SampleRecord SampleInspector::inspect(const SampleInput& sample) {
  job_.checkpoint();
  const MemberInput* main_image = main_image_of(sample);
  SampleRecord record{.name = sample.name,
                      .aliases = sample.aliases,
                      .split = sample.split,
                      .is_other = sample.is_other,
                      .where = (main_image != nullptr ? *main_image : sample.members.front()).where,
                      .shard = sample.shard,
                      .image_offset = main_image != nullptr ? main_image->offset : 0,
                      .image_bytes = main_image != nullptr ? main_image->size : 0};
  Orientation orientation;
  for (const MemberInput& member : sample.members) {
    record.bytes += member.size;
    record.last_offset = std::max(record.last_offset, member.offset);
    // Reported even for the data of --against, where an unreadable file may hide a duplicate.
    if (member.fault && sample.is_other) findings_.add(*member.fault);
    if (member.fault) record.report_fault(findings_, *member.fault);
    if (member.fault || !is_media_field(member.field)) continue;
    if (!is_image_field(member.field)) {
      if (!sample.is_other) inspect_recording(member, record);
      continue;
    }
    const MediaResult result = inspect_media(member, &member == main_image, sample.is_other);
    record.is_faulty = record.is_faulty || result.is_bad();
    for (const Issue& issue : result.issues) record.report(findings_, issue.at(member.where));
    if (&member != main_image) continue;
    record.width = result.original.width;
    record.height = result.original.height;
    orientation = result.orientation;
    record.is_rotated = orientation.swaps_axes();
    if (result.luma) analyse_image(*result.luma, record);
  }
  if (config_.duplicates != Duplicates::none) record.digest = digest_of(sample);
  inspect_labels(sample, orientation, record);
  return record;
}

void SampleInspector::inspect_recording(const MemberInput& member, SampleRecord& record) {
  std::optional<MediaInfo> info = member.recorded;
  if (config_.validates_media || member.where.shard.empty()) {
    ++validated_recordings_;
    MediaResult loaded;
    if (!member.streamed)
      loaded = validator_.validate(member.field, member.size, member.content.value_or(""), {});
    const MediaResult& result = member.streamed ? *member.streamed : loaded;
    record.is_faulty = record.is_faulty || result.is_bad();
    for (const Issue& issue : result.issues) record.report(findings_, issue.at(member.where));
    info = result.media;
  }
  if (!info) return;
  sample_rates_.add(member.field, *info, record.name);
  if (!record.media || is_primary_media_field(member.field)) record.media = info;
}

void SampleInspector::inspect_labels(const SampleInput& sample, Orientation orientation,
                                     SampleRecord& record) {
  if (!config_.reads_labels() || sample.is_other) return;
  const MemberInput* main_image = main_image_of(sample);
  if (config_.annotations && main_image != nullptr) check_masks(sample, *main_image, record);
  read_labels(config_, sample, orientation, findings_, record);
  if (!config_.by.empty()) record.tasks = find_tasks(config_, sample, record);
}

MediaResult SampleInspector::inspect_media(const MemberInput& member, bool is_main_image,
                                           bool is_other) {
  const bool is_validated = validates(member.where.shard.empty()) && !is_other;
  const bool decodes = is_other ? config_.duplicates == Duplicates::near : config_.decodes();
  validated_images_ += is_validated ? 1 : 0;
  const std::string_view content = member.content.value_or("");
  if (is_main_image && member.content && MediaValidator::can_load(member.field, member.size)) {
    if (decodes) return validator_.images.decode_luma(content, member.field, member.where);
    if (!is_validated) return validator_.images.read_header(content);
  }
  if (!is_validated) return {};
  return validator_.validate(member.field, member.size, content, member.where);
}

void SampleInspector::check_masks(const SampleInput& sample, const MemberInput& main_image,
                                  SampleRecord& record) {
  for (const MemberInput& member : sample.members) {
    if (!member.content || !is_image_field(member.field) ||
        !is_mask_beside(member.field, main_image.field))
      continue;
    const image::Size size = validator_.images.read_header(*member.content).original;
    if (auto warning = compare_mask(record, size, member.where)) {
      warning->message = fmt::format("in {}, {}", member.field, warning->message);
      record.report(findings_, std::move(*warning));
    }
  }
}

void SampleInspector::analyse_image(const image::Plane& luma, SampleRecord& record) const {
  if (config_.duplicates == Duplicates::near) record.perceptual_hash = image::perceptual_hash(luma);
  if (!config_.quality) return;
  const PictureScores& scores = record.scores.emplace(image::score(luma));
  // A blank image is blurry too, so only the first finding that applies is reported.
  for (const auto& [code, name, score] :
       {std::tuple("blank", "contrast", &PictureScores::contrast),
        std::tuple("dark", "brightness", &PictureScores::brightness),
        std::tuple("blurry", "sharpness", &PictureScores::sharpness)}) {
    if (scores.*score >= config_.min_scores.*score) continue;
    record.report(findings_,
                  {Severity::note, code,
                   fmt::format("the image's {0} is {1:.3f}, which is below --min-{0} {2:g}", name,
                               std::floor(scores.*score * 1000) / 1000, config_.min_scores.*score),
                   record.where, scores.*score});
    return;
  }
}

}  // namespace shard::audit
