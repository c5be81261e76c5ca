// Implements Grouper, and resolves or refuses files that would collide in one sample.
#include "source/samples/grouper.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "formats/media/kind.h"
#include "formats/webdataset/names.h"
#include "source/files/file_names.h"

namespace shard {
namespace {

/// Whether `stem`, or a name that begins with `stem.`, can still follow `name` in sorted order.
bool can_still_follow(std::string_view stem, std::string_view name) {
  return name.starts_with(stem) &&
         (name.size() == stem.size() || static_cast<unsigned char>(name[stem.size()]) <= '.');
}

bool is_image(const GroupedFile& file) {
  return media_kind(file.field) == MediaKind::image && is_primary_media_field(file.field);
}

/// Two images from one source. Images from different sources are meant to pair, as image and mask.
std::optional<std::pair<std::size_t, std::size_t>> find_colliding_images(const FileGroup& group) {
  const auto& files = group.files;
  for (std::size_t second = 1; second < files.size(); ++second) {
    if (!is_image(files[second])) continue;
    for (std::size_t first = 0; first < second; ++first) {
      if (files[first].source == files[second].source && is_image(files[first])) {
        return std::pair(first, second);
      }
    }
  }
  return std::nullopt;
}

}  // namespace

void Grouper::add(Entry entry) {
  for (auto group = open_.begin(); group != open_.end();) {
    if (can_still_follow(group->stem, entry.name)) {
      ++group;
    } else {
      close(*group);
      group = open_.erase(group);
    }
  }

  GroupedFile file{std::move(entry)};
  SplitName split = split_name(file.name, compounds_);
  file.field = field_of(file, std::move(split.field));
  auto group = std::ranges::find(open_, split.stem, &FileGroup::stem);
  if (group == open_.end()) {
    group = std::ranges::find_if(open_, [&](const FileGroup& other) {
      return std::ranges::binary_search(other.files, split.stem, std::less<>(), &Entry::name);
    });
    if (group != open_.end()) file.host = split.stem;
  }
  if (group == open_.end()) group = open_.insert(group, {.stem = std::string(split.stem)});

  if (group->files.size() == max_files_per_sample) {
    refuse(file, file,
           Error(ErrorKind::data, {.path = sources_[file.source].locate(file.path)},
                 fmt::format("more than {} files have the base name {}, and would form one sample. "
                             "Give them an extension, such as .bin",
                             with_commas(max_files_per_sample), group->stem)));
    std::string stem = group->stem;
    close(*group);
    *group = {.stem = std::move(stem)};
  }
  group->files.push_back(std::move(file));
}

std::string Grouper::field_of(const Entry& file, std::string own_field) const {
  const Source& source = sources_[file.source];
  const std::string_view paired = pairing_ != nullptr ? pairing_->apply(file.path).field : "";
  const std::string_view name = paired.empty() ? source.field : paired;
  if (name.empty()) return own_field;
  std::string field = field_in_tree(name, own_field);
  if (field.size() <= wds::max_field_bytes) return field;
  throw_usage_error(source.locate(file.path),
                    message("this file would get the field name {}, which is longer than the limit "
                            "of {} bytes. Give <field> a shorter name",
                            field, wds::max_field_bytes));
}

void Grouper::finish() {
  for (FileGroup& group : open_) close(group);
  open_.clear();
}

void Grouper::close(FileGroup& group) {
  const auto colliding = same_stem_ == SameStem::pair ? std::nullopt : find_colliding_images(group);
  if (!colliding) {
    deliver(group);
    return;
  }
  if (same_stem_ != SameStem::separate) {
    collide(group.files[colliding->first], group.files[colliding->second],
            message("the two images have the same base name. If they form one sample, pass "
                    "<same_stem pair>. If they are two samples, pass <same_stem separate>"));
  }
  separate_images(group);
}

/// Makes a sample of each image, with its whole name as stem, its own sidecars and the shared ones.
void Grouper::separate_images(const FileGroup& group) {
  const auto belongs_to_an_image = [&](const GroupedFile& file) {
    return is_image(file) ||
           (!file.host.empty() && media_kind(split_name(file.host).field) == MediaKind::image);
  };
  for (const GroupedFile& image : group.files) {
    if (!is_image(image)) continue;
    FileGroup own{.stem = image.name, .files = {image}};
    for (const GroupedFile& file : group.files) {
      if (!belongs_to_an_image(file) || (!is_image(file) && file.host == image.name)) {
        own.files.push_back(file);
      }
    }
    deliver(own);
  }
}

void Grouper::deliver(FileGroup& group) {
  std::ranges::sort(group.files, {}, [](const GroupedFile& file) {
    return std::tie(file.field, file.source, file.path);
  });
  const auto duplicate = std::ranges::adjacent_find(group.files, {}, &GroupedFile::field);
  if (duplicate != group.files.end()) {
    collide(duplicate[0], duplicate[1],
            message("both would be the field {} of the sample {}. ", duplicate->field, group.stem) +
                hint_for(duplicate[0], duplicate[1]));
  }
  take_(group);
}

Message Grouper::hint_for(const GroupedFile& first, const GroupedFile& second) const {
  if (pairing_ != nullptr && first.path != second.path) {
    return message(
        "Give one of them its own field, as in <suffix _mask=mask> or <pair_folder masks=mask>");
  }
  if (first.source != second.source) {
    return message(
               "If they belong together, give one source its own field name, such as <field "
               "{}=other>. If not, pack the folder above both sources",
               sources_[second.source].root().native()) +
           (first.range.is_loose() ? Message() : message(" with <archives open>"));
  }
  if (first.path == second.path)
    return "The archive contains this name twice. Extract the archive and pack the folder";
  return is_image(first) && first.name != second.name
             ? message("Rename one of them, or pass <same_stem separate>")
             : message("Rename one of them, or leave it out with <exclude>");
}

void Grouper::collide(const GroupedFile& first, const GroupedFile& second,
                      const Message& why) const {
  refuse(first, second,
         make_error(ErrorKind::data, {.path = sources_[first.source].locate(first.path)},
                    message("this file collides with {}: ",
                            sources_[second.source].locate(second.path).native()) +
                        why));
}

void Grouper::refuse(const Entry& first, const Entry& second, Error error) const {
  if (!on_collision_) throw std::move(error);
  on_collision_(first, second, error);
}

}  // namespace shard
