#include "audit/inspector.h"

#include <fmt/format.h>

#include <algorithm>

#include "audit/tasks.h"
#include "formats/common/text.h"
#include "source/names.h"

namespace shard::audit {
namespace {

/// `jpg` before `mask.png`. Null if it has no image.
const SubjectMember* picture_of(const Subject& subject) {
  auto found = std::ranges::find_if(subject.members, is_main_image_field, &SubjectMember::field);
  if (found == subject.members.end())
    found = std::ranges::find_if(subject.members, is_image_field, &SubjectMember::field);
  return found == subject.members.end() ? nullptr : &*found;
}

std::optional<Digest> digest_of(const Subject& subject) {
  std::vector<const SubjectMember*> parts = content_of(subject.members);
  std::ranges::sort(parts, {}, &SubjectMember::field);
  if (parts.empty()) return std::nullopt;
  Digester digester;
  for (const SubjectMember* part : parts) {
    if (!part->content) return std::nullopt;
    digester.begin_part(part->size);
    digester.add(*part->content);
  }
  return digester.digest();
}

}  // namespace

bool Inspector::wants(std::string_view field, std::uint64_t size,
                      const std::function<Location()>& where) const {
  const auto is_named = [&](const std::string& name) { return names_member(name, field); };
  const bool is_label = is_label_field(field) || std::ranges::any_of(brief_.by, is_named) ||
                        is_named(brief_.seconds_field);
  const bool is_wanted =
      brief_.duplicates != Duplicates::none ||
      (is_image_field(field)
           ? (brief_.validates || brief_.reads_labels()) && size <= image::max_file_bytes
           : brief_.reads_labels() && is_label && size <= max_label_bytes);
  if (is_wanted && size > job_.memory_bytes()) refuse_memory(size, where());
  return is_wanted;
}

Dossier Inspector::inspect(const Subject& subject) {
  job_.checkpoint();
  const SubjectMember* picture = picture_of(subject);
  Dossier dossier{.name = subject.name,
                  .aliases = subject.aliases,
                  .split = subject.split,
                  .is_other = subject.is_other,
                  .where = (picture != nullptr ? *picture : subject.members.front()).where,
                  .shard = subject.shard,
                  .picture_offset = picture != nullptr ? picture->offset : 0,
                  .picture_bytes = picture != nullptr ? picture->size : 0};
  Orientation orientation;
  for (const SubjectMember& member : subject.members) {
    dossier.bytes += member.size;
    // Even in other data, where it may hide a copy.
    if (member.fault && subject.is_other) findings_.add(*member.fault);
    if (member.fault) Remarks(findings_, dossier).add_fault(*member.fault);
    if (member.fault || !is_image_field(member.field)) continue;
    const Orientation own = inspect_image(member, &member == picture, dossier);
    if (&member == picture) orientation = own;
  }
  if (brief_.duplicates != Duplicates::none) dossier.digest = digest_of(subject);
  if (brief_.reads_labels() && !subject.is_other) read_labels(subject, orientation, dossier);
  return dossier;
}

Orientation Inspector::inspect_image(const SubjectMember& member, bool is_picture,
                                     Dossier& dossier) {
  const bool decodes =
      is_picture && (dossier.is_other ? brief_.duplicates == Duplicates::near : brief_.decodes());
  const bool validates = brief_.validates && !dossier.is_other;
  image::Examination result;
  if (member.size > image::max_file_bytes) {
    if (validates) result.issues = {image::oversized_file()};
  } else if (decodes) {
    result = examiner_.look(member.content.value(), member.field, member.where);
  } else if (validates) {
    result = examiner_.examine(member.content.value(), member.field, member.where);
  } else if (is_picture && member.content) {
    result = examiner_.measure(*member.content);
  }

  validated_images_ += validates ? 1 : 0;
  dossier.is_faulty = dossier.is_faulty || result.is_bad();
  for (const image::Issue& issue : result.issues)
    Remarks(findings_, dossier).add(issue.at(member.where));
  if (is_picture) {
    dossier.width = result.original.width;
    dossier.height = result.original.height;
  }
  if (result.luma) judge_picture(*result.luma, dossier);
  return result.orientation;
}

void Inspector::judge_picture(const image::Plane& luma, Dossier& dossier) const {
  if (brief_.duplicates == Duplicates::near) dossier.print = image::fingerprint(luma);
  if (!brief_.quality) return;
  const PictureScores& scores = dossier.scores.emplace(image::score(luma));
  // A blank picture is blurry too, so only the first that applies is told.
  for (const auto& [code, name, score] :
       {std::tuple("blank", "contrast", &PictureScores::contrast),
        std::tuple("dark", "brightness", &PictureScores::brightness),
        std::tuple("blurry", "sharpness", &PictureScores::sharpness)}) {
    if (scores.*score >= brief_.min_scores.*score) continue;
    Remarks(findings_, dossier)
        .add({Severity::note, code,
              fmt::format("its {0} is {1:.3f}, below --min-{0} {2:g}", name,
                          std::floor(scores.*score * 1000) / 1000, brief_.min_scores.*score),
              dossier.where, scores.*score});
    return;
  }
}

void Inspector::read_labels(const Subject& subject, Orientation orientation,
                            Dossier& dossier) const {
  LabelCheck labels(brief_.known_classes, brief_.annotations, findings_, dossier, orientation);
  for (const SubjectMember& member : subject.members) {
    if (!is_label_field(member.field) || member.fault) continue;
    if (member.size <= max_label_bytes) {
      labels.read(member);
    } else if (brief_.annotations) {
      findings_.add(Severity::warning, "unread_label", member.where,
                    "it is past the limit of 16 MiB for a label, so it passes unchecked");
    }
  }
  if (!dossier.has_labels && !subject.folder_class.empty()) {
    dossier.classes.insert(subject.folder_class);
    dossier.has_labels = true;
  }
  if (brief_.by.empty()) return;
  dossier.tasks = find_tasks(subject, dossier, brief_.by,
                             brief_.seconds_field.empty() ? "lead_time" : brief_.seconds_field);
}

}  // namespace shard::audit
