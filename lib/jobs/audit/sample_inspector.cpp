#include "jobs/audit/sample_inspector.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/common/text.h"
#include "formats/media/kind.h"
#include "jobs/audit/review/tasks.h"
#include "source/files/file_names.h"

namespace shard::audit {
namespace {

/// `jpg` before `mask.png`. Null if it has no image.
const MemberInput* picture_of(const SampleInput& subject) {
  auto found = std::ranges::find_if(subject.members, is_primary_media_field, &MemberInput::field);
  if (found == subject.members.end())
    found = std::ranges::find_if(subject.members, is_media_field, &MemberInput::field);
  return found == subject.members.end() ? nullptr : &*found;
}

std::optional<Digest> digest_of(const SampleInput& subject) {
  std::vector<const MemberInput*> parts = content_of(subject.members);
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

bool SampleInspector::wants(std::string_view field, std::uint64_t size,
                            const std::function<Location()>& where) const {
  const auto is_named = [&](const std::string& name) { return names_member(name, field); };
  const bool is_label = is_label_field(field) || std::ranges::any_of(config_.by, is_named) ||
                        is_named(config_.seconds_field);
  const bool is_wanted =
      config_.duplicates != Duplicates::none ||
      (is_media_field(field)
           ? (config_.validates || config_.reads_labels()) && size <= image::max_file_bytes
           : config_.reads_labels() && is_label && size <= max_label_bytes);
  if (is_wanted && size > job_.memory_bytes()) throw_out_of_budget(size, where());
  return is_wanted;
}

SampleRecord SampleInspector::inspect(const SampleInput& subject) {
  job_.checkpoint();
  const MemberInput* picture = picture_of(subject);
  SampleRecord record{.name = subject.name,
                      .aliases = subject.aliases,
                      .split = subject.split,
                      .is_other = subject.is_other,
                      .where = (picture != nullptr ? *picture : subject.members.front()).where,
                      .shard = subject.shard,
                      .picture_offset = picture != nullptr ? picture->offset : 0,
                      .picture_bytes = picture != nullptr ? picture->size : 0};
  Orientation orientation;
  for (const MemberInput& member : subject.members) {
    record.bytes += member.size;
    // Even in other data, where it may hide a copy.
    if (member.fault && subject.is_other) findings_.add(*member.fault);
    if (member.fault) SampleFindings(findings_, record).add_fault(*member.fault);
    if (member.fault || !is_media_field(member.field)) continue;
    const Orientation own = inspect_image(member, &member == picture, record);
    if (&member == picture) orientation = own;
  }
  if (config_.duplicates != Duplicates::none) record.digest = digest_of(subject);
  if (config_.reads_labels() && !subject.is_other) read_labels(subject, orientation, record);
  return record;
}

Orientation SampleInspector::inspect_image(const MemberInput& member, bool is_picture,
                                           SampleRecord& record) {
  const bool decodes =
      is_picture && (record.is_other ? config_.duplicates == Duplicates::near : config_.decodes());
  const bool validates = config_.validates && !record.is_other;
  image::ImageResult result;
  if (member.size > image::max_file_bytes) {
    if (validates) result.issues = {image::oversized_file()};
  } else if (decodes) {
    result = processor_.look(member.content.value(), member.field, member.where);
  } else if (validates) {
    result = processor_.examine(member.content.value(), member.field, member.where);
  } else if (is_picture && member.content) {
    result = processor_.measure(*member.content);
  }

  validated_images_ += validates ? 1 : 0;
  record.is_faulty = record.is_faulty || result.is_bad();
  for (const image::Issue& issue : result.issues)
    SampleFindings(findings_, record).add(issue.at(member.where));
  if (is_picture) {
    record.width = result.original.width;
    record.height = result.original.height;
  }
  if (result.luma) judge_picture(*result.luma, record);
  return result.orientation;
}

void SampleInspector::judge_picture(const image::Plane& luma, SampleRecord& record) const {
  if (config_.duplicates == Duplicates::near) record.print = image::fingerprint(luma);
  if (!config_.quality) return;
  const PictureScores& scores = record.scores.emplace(image::score(luma));
  // A blank picture is blurry too, so only the first that applies is told.
  for (const auto& [code, name, score] :
       {std::tuple("blank", "contrast", &PictureScores::contrast),
        std::tuple("dark", "brightness", &PictureScores::brightness),
        std::tuple("blurry", "sharpness", &PictureScores::sharpness)}) {
    if (scores.*score >= config_.min_scores.*score) continue;
    SampleFindings(findings_, record)
        .add({Severity::note, code,
              fmt::format("its {0} is {1:.3f}, below --min-{0} {2:g}", name,
                          std::floor(scores.*score * 1000) / 1000, config_.min_scores.*score),
              record.where, scores.*score});
    return;
  }
}

void SampleInspector::read_labels(const SampleInput& subject, Orientation orientation,
                                  SampleRecord& record) const {
  LabelCheck labels(config_.known_classes, config_.annotations, findings_, record, orientation);
  for (const MemberInput& member : subject.members) {
    if (!is_label_field(member.field) || member.fault) continue;
    if (member.size <= max_label_bytes) {
      labels.read(member);
    } else if (config_.annotations) {
      findings_.add(Severity::warning, "unread_label", member.where,
                    "it is past the limit of 16 MiB for a label, so it passes unchecked");
    }
  }
  if (!record.has_labels && !subject.folder_class.empty()) {
    record.classes.insert(subject.folder_class);
    record.has_labels = true;
  }
  if (config_.by.empty()) return;
  record.tasks = find_tasks(subject, record, config_.by,
                            config_.seconds_field.empty() ? "lead_time" : config_.seconds_field);
}

}  // namespace shard::audit
