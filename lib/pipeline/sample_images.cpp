// Tells a sample's photograph from its masks by the names of their fields.
#include "pipeline/sample_images.h"

#include "formats/media/kind.h"
#include "pipeline/options.h"

namespace shard {

bool is_mask_in(const PlannedSample& sample, std::string_view field) {
  // This is a mask in Cityscapes, but the photograph beside a `depth.png`.
  if (field == "color.png")
    return std::ranges::any_of(sample.members, is_primary_image_field, &PlannedMember::field);
  return is_mask_field(field) &&
         std::ranges::count_if(sample.members, is_image_field, &PlannedMember::field) > 1;
}

bool is_chosen_image(const ImageOptions& options, const PlannedSample& sample,
                     std::string_view field) {
  if (!is_selected_image(field, options.field)) return false;
  return !options.field.empty() || !rewrites_images(options) || !is_mask_in(sample, field);
}

bool is_encoded_image(const ImageOptions& options, const PlannedSample& sample,
                      std::string_view field) {
  return options.mode == ImageMode::encode && is_chosen_image(options, sample, field);
}

}  // namespace shard
