// MaskSizes: warns about masks and depth maps whose size differs from that of their images.
#pragma once

#include <optional>
#include <string_view>

#include "jobs/audit/sample_record.h"

namespace shard::audit {

/// Whether the image `field` is a mask beside the image `main_field` of its sample: by its name, as
/// `seg.png` or `depth.tif`, or as a `png` beside a `jpg`.
bool is_mask_beside(std::string_view field, std::string_view main_field);

/// Whether a loose file is in one of VOC's folders of masks, which are not classes.
bool is_voc_mask(const Path& file);

/// Returns a warning if the mask matches neither the stored nor the upright size of its image.
std::optional<Finding> compare_mask(const SampleRecord& image, image::Size mask,
                                    const Location& where);

/// For masks that are samples of their own, such as `masks/a.png` or `a_mask.png` for `a.jpg`.
class MaskSizes {
 public:
  /// The arguments must outlive this object.
  MaskSizes(Job& job, FindingLog& findings) : job_(job), findings_(findings) {}

  /// First pass: notes whether there is any such mask.
  void survey(const SampleRecord& record);
  /// Second pass.
  void add(const SampleRecord& record);
  void finish();

 private:
  Job& job_;
  FindingLog& findings_;
  std::optional<Sorter> by_name_;
};

}  // namespace shard::audit
