// Runs the loader with and without a device, and compares what it gives.
#pragma once

#include "loader/epoch.h"
#include "support/files.h"

namespace shard::test {

using CropMode = loading::CropPolicy::CropMode;

/// An image with gradients, edges and fine detail, as a photograph has. `chroma_divisor` is 1 for
/// 4:4:4, 2 for 4:2:0, and 0 for grey.
std::string make_scene_jpeg(image::Size size, unsigned chroma_divisor = 2, Orientation tag = {});
/// `count` samples, each with a JPEG of its own size and with its number as its label. The first is
/// 100 pixels wide, and each is one wider than the one before.
Tree make_scenes(std::uint32_t count);
/// A greyscale PNG of a few regions.
std::string make_mask_png(image::Size size);

/// The files in one shard. The images are not validated unless `is_validated`.
class LoaderDataset {
 public:
  explicit LoaderDataset(const Tree& files, bool is_validated = false);

  [[nodiscard]] std::shared_ptr<loading::LoaderCore> open(loading::LoaderCoreOptions options) const;

 private:
  TempFolder folder_;
};

/// Random crops with flips, and labels, decoded on the CPU.
loading::LoaderCoreOptions host_options(std::uint64_t batch_size, image::Size size = {24, 16});
/// The same options for a device. Without a share, the decoders take what they can.
loading::LoaderCoreOptions on_device(loading::LoaderCoreOptions options,
                                     std::optional<double> gpu_share);

/// A sample, copied from wherever its batch is.
struct LoadedSample {
  std::string key;
  image::Size size;
  std::int64_t label = -1;
  std::string image;
  std::string mask;
  std::string fault;  ///< If it is not empty, there is only the key besides.

  bool operator==(const LoadedSample&) const = default;
};
using LoadedSamples = std::vector<LoadedSample>;

LoadedSamples read_batch(const loading::LoaderCore& loader, const loading::LoadedBatch& batch);
LoadedSamples read_epoch(const std::shared_ptr<loading::LoaderCore>& loader,
                         std::uint64_t number = 0);

/// Of uint8 images, in levels.
struct PixelDifference {
  double mean = 0;
  double worst_mean = 0;  ///< Of one image.
  int largest = 0;
  std::string worst_key;
  bool is_rest_equal = true;  ///< Keys, sizes, labels, masks and faults.
};
PixelDifference compare_samples(const LoadedSamples& a, const LoadedSamples& b);

}  // namespace shard::test
