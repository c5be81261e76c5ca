// Recognises masks by their names, and brings each together with its image.
#include "jobs/audit/labels/mask_sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/record.h"
#include "formats/common/text.h"
#include "formats/media/kind.h"

namespace shard::audit {
namespace {

/// Whether a folder name, or the last word of a base name, marks masks. Includes the folder names
/// of VOC, Cityscapes, Oxford Pets and MMSegmentation.
bool names_masks(std::string_view text) {
  const std::string word = ascii_lower(text);
  return is_mask_field(word) ||
         is_one_of(word, std::array{"segmentationclass", "segmentationobject", "segmentations",
                                    "trimaps", "ann_dir", "depths", "gtcoarse"});
}

bool names_images(std::string_view text) {
  return is_one_of(ascii_lower(text), std::array{"image", "images", "img", "imgs", "img_dir",
                                                 "jpegimages", "rgb", "leftimg8bit"});
}

/// What an image and its masks have in common.
struct SharedName {
  std::string name;
  std::uint8_t mask_rank = 0;  ///< The image has the lowest of its name.
};

SharedName shared_name(const SampleRecord& record) {
  // A loose file's name does not include its source, which may be `masks`.
  const bool is_loose = record.where.shard.empty();
  const Path path = is_loose ? record.where.path : record.name;
  SharedName shared;
  std::string stem = is_loose ? path.stem() : path.filename();
  if (const std::size_t kind = std::min(stem.find("_gtFine_"), stem.find("_gtCoarse_"));
      kind != std::string::npos) {
    shared.mask_rank = 2;
    stem.resize(kind);
  } else if (const std::size_t mark = stem.find_last_of("._-"); mark != std::string::npos) {
    const std::string ending = stem.substr(mark + 1);
    if (names_masks(ending)) shared.mask_rank = 2;
    if (shared.mask_rank > 0 || names_images(ending)) stem.resize(mark);
  }
  // Only the innermost such folder counts, since a whole dataset may be in `segmentation`.
  const Path parent = path.parent_path();
  const std::vector<std::string> folders(parent.begin(), parent.end());
  const auto role = std::ranges::find_if(folders.rbegin(), folders.rend(), [](const auto& folder) {
    return names_masks(folder) || names_images(folder);
  });
  if (role != folders.rend() && names_masks(*role)) ++shared.mask_rank;
  shared.name = std::move(stem);
  for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder)
    shared.name += '/' + (folder == role ? "" : *folder);
  return shared;
}

}  // namespace

bool is_mask_beside(std::string_view field, std::string_view main_field) {
  return !is_mask_field(main_field) &&
         (is_mask_field(field) || (field == "png" && main_field == "jpg") ||
          (field == "color.png" && is_primary_image_field(main_field)));
}

bool is_voc_mask(const Path& file) {
  const Path folder = file.parent_path().filename();
  return folder == "SegmentationClass" || folder == "SegmentationObject";
}

std::optional<Finding> compare_mask(const SampleRecord& image, image::Size mask,
                                    const Location& where) {
  const image::Size stored{image.width, image.height};
  if (stored.pixels() == 0 || mask.pixels() == 0 || mask == stored ||
      (image.is_rotated && mask == image::Size{image.height, image.width}))
    return std::nullopt;
  return Finding{Severity::warning, "mask_size",
                 fmt::format("the mask or depth map is {}x{} pixels, but its image {} is {}x{}. "
                             "Resize one of them to match the other",
                             mask.width, mask.height, image.name, image.width, image.height),
                 where};
}

void MaskSizes::survey(const SampleRecord& record) {
  if (!by_name_ && record.width > 0 && shared_name(record).mask_rank > 0)
    by_name_.emplace(job_, temporary_folder(), job_.memory_for(memory_share::audit_sort));
}

void MaskSizes::add(const SampleRecord& record) {
  if (!by_name_ || record.width == 0) return;
  const SharedName shared = shared_name(record);
  by_name_->add(to_record(SortKey{shared.name}, shared.mask_rank, record.name, record.where,
                          record.width, record.height, record.is_rotated));
}

void MaskSizes::finish() {
  if (!by_name_) return;
  SharedName of_images;
  std::vector<SampleRecord> images;
  by_name_->drain([&](std::string_view bytes) {
    SharedName shared;
    SampleRecord record;
    from_record(bytes, SortKey{shared.name}, shared.mask_rank, record.name, record.where,
                record.width, record.height, record.is_rotated);
    if (images.empty() || shared.name != of_images.name) {
      images.clear();
      of_images = shared;
    }
    if (shared.mask_rank == of_images.mask_rank) {
      images.push_back(std::move(record));
      return;
    }
    std::optional<Finding> warning;
    for (const SampleRecord& image : images) {
      warning = compare_mask(image, {record.width, record.height}, record.where);
      if (!warning) return;
    }
    if (warning) findings_.add(std::move(*warning));
  });
}

}  // namespace shard::audit
