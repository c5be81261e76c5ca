// Loader: feeds a training loop with verified, shuffled and decoded batches.
#pragma once

#include <shard/dataset.h>
#include <shard/error.h>
#include <shard/finding.h>
#include <shard/images.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace shard {

/// Scales the whole image to `size`, without keeping its aspect ratio. A side has 1 to 16384
/// pixels.
struct Resize {
  ImageSize size;
};

/// Scales the image's shorter side to `resize`, then crops the centre.
struct CenterCrop {
  ImageSize size;
  std::optional<std::uint32_t> resize{};  ///< At least, and by default, the longer side of `size`.
};

/// Scales a random part of the image to `size`, by torchvision's rules.
struct RandomResizedCrop {
  ImageSize size;
  std::pair<double, double> scale{0.08, 1};        ///< The part's share of the area: least, most.
  std::pair<double, double> ratio{0.75, 4.0 / 3};  ///< Its width over its height: least, most.
};

/// Makes batches of one aspect ratio each, with an area of at most `size` x `size`. An image is
/// scaled to cover the nearest bucket, and then cropped. Packing must have validated the images.
struct Buckets {
  std::uint32_t size = 0;
  /// Every side is a multiple of this. By default 64, or less where that does not suit `size`.
  std::optional<std::uint32_t> step{};
  double max_ratio = 4;     ///< Of a bucket's longer side to its shorter side.
  bool random_crop = true;  ///< Otherwise the centre is cropped.
};

enum class Interpolation : std::uint8_t { bilinear, bicubic };
enum class PixelType : std::uint8_t { uint8, float16, float32 };
enum class MaskType : std::uint8_t { uint8, uint16 };

/// Turns each value of red, green and blue into (value / 255 - mean) / deviation.
struct Normalization {
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> deviation{1, 1, 1};
};

struct ImageDecoding {
  std::variant<Resize, CenterCrop, RandomResizedCrop, Buckets> framing;
  bool flip = false;  ///< Mirrors each image with probability 0.5.
  Interpolation interpolation = Interpolation::bilinear;

  std::optional<Normalization> normalize{};
  /// By default `float32` with `normalize`, and otherwise `uint8`. Floats are scaled to 0..1.
  std::optional<PixelType> dtype{};
  bool channels_first = false;

  std::string image_field{};  ///< Required if samples have several images besides the mask.
  /// A field that gets the image's crop and flip, by nearest neighbour, in one channel.
  std::string mask_field{};
  MaskType mask_dtype = MaskType::uint8;

  std::uint64_t max_pixels = default_max_pixels;  ///< A larger image counts as corrupt.
  /// Pins the batches that the main thread takes, once the program uses CUDA 12.5 or later. A Batch
  /// may be dropped while it is being copied. The main thread must not call next() while a CUDA
  /// graph is being captured from a non-blocking stream.
  bool pin_memory = true;
};

struct LoaderSource {
  std::filesystem::path folder;  ///< A path or a URL.
  std::string split{};           ///< Required if the dataset has several splits.
  /// Give every dataset a weight to mix them, or none to concatenate them. A mixed epoch has as
  /// many samples as the datasets together, and a dataset that runs out starts again, as repeats.
  std::optional<double> weight{};
  /// An SQL expression. Only the samples for which it is true are loaded, and counted.
  std::string where{};
};

/// What to do with the last samples, which do not fill a batch on every rank.
enum class Remainder : std::uint8_t {
  keep,  ///< The last batches are smaller.
  drop,
  pad,  ///< The last batches are filled with repeats.
};

/// Every rank must have the same options, except for `rank` and the last group.
struct LoaderOptions {
  std::vector<LoaderSource> datasets;
  std::uint64_t batch_size = 0;           ///< On each rank. From 1 to 2^24.
  std::optional<ImageDecoding> decode{};  ///< If unset, images stay encoded.
  bool parse_labels = false;              ///< For Batch::label(). Needs the field `cls`.

  bool shuffle = true;
  std::uint64_t seed = 0;  ///< For the order and the random crops.
  /// How many samples are shuffled together. By default about 64 MiB, and at most 65,536 samples.
  std::optional<std::uint64_t> shuffle_buffer{};
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;
  Remainder remainder = Remainder::keep;

  /// Puts a repeat of another sample in place of a corrupt one, instead of throwing.
  bool replace_corrupt = false;
  /// The share of a rank's samples that an epoch may replace. By default 10% or 100 samples,
  /// whichever is more, but at most half.
  std::optional<double> max_replaced{};

  unsigned threads = 0;            ///< For decoding. 0 takes every CPU that the process may use.
  std::size_t prefetch = 2;        ///< In batches. Lowered to fit `memory_bytes`.
  std::uint64_t memory_bytes = 0;  ///< 0 is three quarters of the machine's or cgroup's memory.
  /// With true, no read is served by the page cache, and with false all go through it. By default,
  /// the cache is bypassed only for datasets of more than twice the machine's or cgroup's memory.
  std::optional<bool> bypass_cache{};
  double timeout_seconds = 300;  ///< For one batch.
  /// Setting the flag, from any thread or a signal handler, makes Loader::next() throw. It must
  /// outlive the Loader.
  const std::atomic<bool>* cancel = nullptr;
  /// A local folder that keeps what is read from URLs, for later epochs, ranks and jobs.
  std::filesystem::path cache_dir{};
  std::uint64_t cache_bytes = 0;  ///< The limit for that folder. 0 is half of its disk.
};

/// The part of an image that a batch shows, in the pixels of the `original`.
struct ImageCrop {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
  bool flipped = false;
  ImageSize original;
};

/// Samples that have all been verified. Immutable, and cheap to copy. It may outlive its Loader,
/// and its views are valid as long as any copy exists. It holds on to megabytes of read buffers, so
/// copy out what you keep for long. A call throws a usage Error if `sample` is not below size(), or
/// if the options did not ask for its result.
class Batch {
 public:
  [[nodiscard]] std::size_t size() const;

  [[nodiscard]] std::string_view key(std::size_t sample) const;
  /// The stored bytes. Nothing if the sample has no such field.
  [[nodiscard]] std::optional<std::string_view> field(std::size_t sample,
                                                      std::string_view name) const;
  /// A position in Loader::classes(), or -1 if the sample has no label. With several datasets, it
  /// can differ from the stored `cls`.
  [[nodiscard]] std::int64_t label(std::size_t sample) const;
  /// A position in LoaderOptions::datasets.
  [[nodiscard]] std::size_t dataset(std::size_t sample) const;
  /// Whether the sample is padding, a replacement, or from a dataset that has started again.
  [[nodiscard]] bool is_repeat(std::size_t sample) const;

  /// The size of every image and mask in this batch.
  [[nodiscard]] ImageSize image_size() const;
  /// RGB values of the `dtype`, shaped (size, height, width, 3) or (size, 3, height, width).
  [[nodiscard]] std::span<const std::byte> images() const;
  /// Values of the `mask_dtype`, shaped (size, height, width).
  [[nodiscard]] std::span<const std::byte> masks() const;
  [[nodiscard]] ImageCrop crop(std::size_t sample) const;

  /// The errors of the corrupt samples that were replaced.
  [[nodiscard]] std::span<const Error> replaced() const;

 private:
  friend class Loader;
  struct Content;
  explicit Batch(std::shared_ptr<const Content> content) : content_(std::move(content)) {}

  std::shared_ptr<const Content> content_;
};

/// Background threads read, verify and decode ahead. In an epoch, the ranks together get each
/// sample once and have the same number of steps, without communicating. The batches are those of
/// Python's Loader with the same options.
///
/// Use it from one thread at a time. A forked child must make its own. Destruction waits two
/// seconds at most for storage that has stalled.
class Loader {
 public:
  /// Throws Error, of the kind `usage` for bad options.
  explicit Loader(const LoaderOptions& options);
  Loader(Loader&&) = default;
  Loader& operator=(Loader&&) = default;
  ~Loader() = default;

  /// The next batch. At the end of each epoch it returns nothing once, and then goes on with the
  /// next epoch. Throws Error: `data` for a corrupt sample, `io` also for a timeout, or
  /// `cancelled`. The position then stays, so another call tries the same batch again.
  std::optional<Batch> next();

  /// The number of batches in a whole epoch.
  [[nodiscard]] std::uint64_t steps() const;
  /// The epoch of the next batch, counted from 0.
  [[nodiscard]] std::uint64_t epoch() const;
  /// Moves to the start of an epoch. Keeps a position that load_state() has just set in that epoch.
  void set_epoch(std::uint64_t epoch);

  /// The position after the last batch, as a few lines of text. All ranks have the same.
  [[nodiscard]] std::string state() const;
  /// Continues from a state(). If the world size or the batch size has changed, the rest of that
  /// epoch has exactly the samples that no rank has seen. Throws a usage Error, and keeps its
  /// position, if the state is damaged, or is for other data or another order.
  void load_state(std::string_view state);

  /// The first dataset's class names, followed by the other datasets' new ones.
  [[nodiscard]] const std::vector<std::string>& classes() const;
  /// What is valid but probably not meant, such as a sample without a label. It has the first
  /// finding of each code, and may grow with each batch.
  [[nodiscard]] const std::vector<Finding>& warnings() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace shard
