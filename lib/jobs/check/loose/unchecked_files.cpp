// Writes the findings about loose files that were not checked.
#include "jobs/check/loose/unchecked_files.h"

#include <fmt/format.h>

#include <array>

#include "base/wording.h"
#include "dataset/file_kind.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "jobs/audit/labels/label_check.h"
#include "source/files/file_names.h"

namespace shard {
namespace {

/// `1 file was`, `3 files were`
std::string counted_with_verb(std::uint64_t count, std::string_view noun) {
  return counted(count, noun) + (count == 1 ? " was" : " were");
}

}  // namespace

Finding unreadable(Location where, EntryKind kind, Severity severity) {
  Skip why = skip_for(kind);
  return {severity, std::move(why.reason), std::move(why.message.text), std::move(where)};
}

bool UncheckedFiles::add_if_container(const Entry& file) {
  if (is_metadata_name(base_name(file.name))) return false;
  const FileKind kind = file_kind(base_name(file.name));
  if (kind != FileKind::shard && kind != FileKind::unsupported_shard && !archive_stem(file.name))
    return false;
  containers_.add(path_of(file));
  return true;
}

void UncheckedFiles::add(const LooseFile& file) {
  const Entry& entry = file.entry;
  others_.add(path_of(entry));
  if (entry.kind == EntryKind::file) return;
  // It may be a COCO file, or a link to a whole folder of images.
  const bool is_needed = config_.annotations && audit::is_label_field(file.field);
  findings_.add(unreadable({.path = path_of(entry)}, entry.kind,
                           is_needed ? Severity::error : Severity::warning));
}

void UncheckedFiles::note_unpaired(const LooseSample& sample) {
  const std::string stem = ascii_lower(base_name(sample.stem));
  const bool is_list = is_split_name(stem) ||
                       ('/' + sample.stem).find("/ImageSets/") != std::string::npos ||
                       is_one_of(stem, std::array{"classes", "labels", "notes", "trainval"});
  const Entry& file = sample.main_file();
  if (content_rank(sample.files.front().field) > 0 && file.kind == EntryKind::file && !is_list &&
      !stem.starts_with("readme") && file_kind(base_name(file.name)) != FileKind::side)
    unpaired_.add(path_of(file));
}

void UncheckedFiles::report(std::uint64_t left_samples) const {
  if (const std::uint64_t count = others_.count + junk_.count; count > 0) {
    const char* const media = count == 1 ? "an image, audio or video" : "images, audio or video";
    std::string text = fmt::format(
        "{} not checked because {} not {} (first: {})", counted_with_verb(count, "file"),
        count == 1 ? "it is" : "they are", config_.is_audit() ? "part of any sample" : media,
        others_.count > 0 ? others_.first : junk_.first);
    if (left_samples > 0) {
      text += fmt::format(
          ". `shardpack pack` would create {} from the unchecked files. Pass --annotations to "
          "check those too",
          counted(left_samples, "sample"));
    }
    findings_.add(left_samples > 0 ? Severity::warning : Severity::note, "not_images", {}, text);
  }
  if (recordings_.count > 0) {
    findings_.add(
        Severity::warning, "not_images", {.path = recordings_.first},
        fmt::format(
            "{} not checked (first: this file). `shardpack pack` would skip audio and video here, "
            "because most samples have an image. Move the audio and video to a separate folder",
            counted_with_verb(recordings_.count, "audio or video sample")));
  }
  if (containers_.count > 0) {
    findings_.add(
        Severity::warning, "unopened_archives", {.path = containers_.first},
        fmt::format(
            "shards and archives among loose files are not opened ({} in total, and this is the "
            "first). To check a shard, pass its path. To check an archive, extract it first",
            with_commas(containers_.count)));
  }
  if (unpaired_.count > 0 && config_.annotations) {
    findings_.add(
        Severity::warning, "unpaired_labels", {.path = unpaired_.first},
        fmt::format(
            "this label file has no matching image ({} in total). Give each label file the base "
            "name of its image, and put it next to the image or in a parallel `labels` folder",
            counted(unpaired_.count, "unmatched label file")));
  }
}

}  // namespace shard
