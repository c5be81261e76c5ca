// Lays out a batch in device memory, and lists the copies and the crops that fill it.
#include "loader/cuda/device_assembly.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace shard::loading {
namespace {

/// DLPack asks for this alignment.
constexpr std::size_t array_alignment = 256;

std::size_t aligned(std::size_t bytes) { return round_up(bytes, array_alignment); }

/// Few sizes, so that the blocks of full-size images are reused.
std::size_t block_size(std::size_t bytes) {
  return std::bit_ceil(std::max<std::size_t>(bytes, 1 << 20));
}

std::size_t full_size_bytes(const DecodeOptions& options, image::Size size) {
  return aligned(options.format.bytes(size)) + aligned(options.mask_bytes(size));
}

}  // namespace

DecodeOptions as_plain_rgb(DecodeOptions options) {
  options.format = {};
  options.pins_memory = false;
  return options;
}

AssemblyResources::AssemblyResources(const gpu::Gpu& on, const DecodeOptions& decode,
                                     const BatchLimits& sizes)
    : gpu(on),
      options(decode),
      on_host(as_plain_rgb(decode)),
      limits(sizes),
      outputs(on),
      uploads(on),
      stream(on, decode.format, decode.crop.filter, sizes.batch_size) {
  const std::size_t blocks = limits.queued_batches + DevicePool::max_busy_blocks;
  for (std::size_t i = 0; i < limits.queued_batches; ++i) add_stage();
  if (limits.has_labels) outputs.reserve(label_bytes(), blocks);
  if (options.is_full_size()) return;
  outputs.reserve(output_bytes(), blocks);
  uploads.reserve(upload_bytes(), limits.queued_batches);
}

std::size_t AssemblyResources::output_bytes() const {
  return (limits.batch_size * options.sample_bytes()) + array_alignment;
}

std::size_t AssemblyResources::upload_bytes() const {
  return limits.batch_size * on_host.format.bytes(options.crop.largest_size());
}

std::size_t AssemblyResources::label_bytes() const {
  return limits.batch_size * sizeof(std::int64_t);
}

void AssemblyResources::add_stage() {
  const std::size_t pixel_bytes = on_host.bytes(options.crop.largest_size(), limits.batch_size);
  stages.add(std::make_unique<HostStage>(gpu, aligned(pixel_bytes) + label_bytes()));
}

DeviceAssembly::DeviceAssembly(std::shared_ptr<AssemblyResources> resources, std::size_t samples)
    : resources_(std::move(resources)), made_{std::vector<DeviceSlots>(samples)} {
  while (!(stage_ = resources_->stages.try_take())) resources_->add_stage();
  if (!resources_->options.is_full_size())
    output_ = resources_->outputs.take(resources_->output_bytes());
  if (!resources_->limits.has_labels) return;
  const LentMemory labels = resources_->outputs.take(resources_->label_bytes());
  made_.label_block = labels.block;
  made_.labels = reinterpret_cast<std::int64_t*>(labels.data);
}

void DeviceAssembly::place(const LoadedBatch& batch, std::span<const std::size_t> samples) {
  const DecodeOptions& options = resources_->options;
  if (!options.is_full_size()) {
    const std::size_t image_bytes = options.format.bytes(batch.size);
    std::byte* const masks = output_.data + aligned(batch.samples.size() * image_bytes);
    for (const std::size_t i : samples) {
      made_.samples[i] = {output_.block, output_.data + (i * image_bytes),
                          masks + (i * options.mask_bytes(batch.size))};
    }
    return;
  }
  std::size_t bytes = 0;
  for (const std::size_t i : samples)
    bytes += full_size_bytes(options, batch.samples[i].crop_spec.size);
  if (bytes == 0) return;
  auto [block, next] = resources_->outputs.take(block_size(bytes));
  for (const std::size_t i : samples) {
    const image::Size size = batch.samples[i].crop_spec.size;
    made_.samples[i] = {block, next, next + aligned(options.format.bytes(size))};
    next += full_size_bytes(options, size);
  }
}

void DeviceAssembly::add(const LoadedBatch& batch, std::span<const DeviceImage> images,
                         std::shared_ptr<void> owner) {
  std::vector<std::size_t> samples;
  for (const DeviceImage& image : images) samples.push_back(image.sample);
  place(batch, samples);
  std::vector<gpu::CropImage> entries;
  for (const auto& [sample, pixels] : images) {
    const SampleRef& ref = batch.samples[sample];
    entries.push_back(
        crop_entry(pixels, ref.original_size, ref.crop_spec, made_.samples[sample].image));
  }
  if (!owner) {
    resources_->stream.run({}, entries);
    return;
  }
  const std::scoped_lock lock(mutex_);
  waiting_.insert(waiting_.end(), entries.begin(), entries.end());
  owners_.push_back(std::move(owner));
}

void DeviceAssembly::withdraw(std::size_t sample) {
  const DeviceSlots slots = std::exchange(made_.samples[sample], {});
  const std::scoped_lock lock(mutex_);
  std::erase_if(waiting_, [&](const gpu::CropImage& entry) { return entry.target == slots.image; });
}

DeviceBatch DeviceAssembly::finish(const LoadedBatch& batch) {
  const DecodeOptions& on_host = resources_->on_host;
  const bool is_full_size = on_host.is_full_size();
  std::vector<std::size_t> from_cpu;
  std::vector<std::size_t> unplaced;  // a corrupt sample's place is filled by its replacement
  std::size_t upload_bytes = 0;
  for (std::size_t i = 0; i < batch.samples.size(); ++i) {
    if (made_.samples[i].block) continue;
    unplaced.push_back(i);
    if (batch.samples[i].fault() != nullptr) continue;
    from_cpu.push_back(i);
    upload_bytes += on_host.slots(batch, i).image.size();
  }
  place(batch, is_full_size ? from_cpu : unplaced);

  std::vector<DeviceCopy> copies;
  // Crops and masks each go in one copy, with whatever lies between them.
  const auto upload = [&](std::byte* to, std::span<const std::byte> from, bool continues) {
    if (!continues || is_full_size) {
      copies.push_back({to, from.data(), from.size()});
    } else {
      copies.back().bytes =
          static_cast<std::size_t>(to - static_cast<std::byte*>(copies.back().to)) + from.size();
    }
  };
  LentMemory sources;
  if (!from_cpu.empty()) {
    sources = resources_->uploads.take(is_full_size ? block_size(upload_bytes)
                                                    : resources_->upload_bytes());
  }
  for (std::size_t offset = 0; const std::size_t i : from_cpu) {
    const std::span<const std::byte> pixels = on_host.slots(batch, i).image;
    if (!is_full_size) offset = i * pixels.size();
    upload(sources.data + offset, pixels, !copies.empty());
    // The CPU has cropped and flipped it, so the kernel changes only its type and layout.
    const image::Size size = batch.samples[i].crop_spec.size;
    const image::CropSpec whole{{0, 0, 1.0 * size.width, 1.0 * size.height}, size};
    waiting_.push_back(crop_entry(sources.data + offset, size, whole, made_.samples[i].image));
    offset += pixels.size();
  }
  const std::size_t image_copies = copies.size();
  for (std::size_t i = 0; on_host.has_masks() && i < batch.samples.size(); ++i) {
    if (batch.samples[i].fault() == nullptr)
      upload(made_.samples[i].mask, on_host.slots(batch, i).mask, copies.size() > image_copies);
  }
  if (made_.labels != nullptr) {
    const std::span labels = stage_->pages.span().last(batch.samples.size() * sizeof(std::int64_t));
    for (std::size_t i = 0; const SampleRef& ref : batch.samples)
      std::memcpy(&labels[i++ * sizeof ref.label], &ref.label, sizeof ref.label);
    copies.push_back({made_.labels, labels.data(), labels.size()});
  }
  resources_->stream.run(copies, waiting_);
  return std::move(made_);
}

void copy_on_device(AssemblyResources& resources, const DeviceBatch& from, std::size_t source,
                    DeviceBatch& to, std::size_t target, image::Size size) {
  const DecodeOptions& options = resources.options;
  const DeviceSlots& in = from.samples[source];
  DeviceSlots& out = to.samples[target];
  if (options.is_full_size()) {
    // The caller has no timeout here, so it must not wait for the program's streams.
    const auto [block, data] =
        resources.outputs.take(block_size(full_size_bytes(options, size)), false);
    out = {block, data, data + aligned(options.format.bytes(size))};
  }
  constexpr cudaMemcpyKind kind = cudaMemcpyDeviceToDevice;
  std::vector<DeviceCopy> copies{{out.image, in.image, options.format.bytes(size), kind},
                                 {out.mask, in.mask, options.mask_bytes(size), kind}};
  if (to.labels != nullptr)
    copies.push_back({to.labels + target, from.labels + source, sizeof *to.labels, kind});
  resources.stream.run(copies, {});
}

}  // namespace shard::loading
