// Implements CudaDecoders: sizes each decoder as a Loader would, and adds up their counters.
#include "jobs/bench/feed/cuda_decoders.h"

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"

namespace shard {

CudaDecoders::CudaDecoders(const BenchSetup& setup, const loading::DatasetList& datasets,
                           const LoaderPlan& plan) {
  const loading::SamplerOptions& sampler = plan.options.sampler;
  const std::uint64_t steps = loading::count_steps(datasets.samples(), sampler);
  queued_batches_ = std::min<std::uint64_t>(plan.options.prefetch, steps) + 1;
  const loading::BatchLimits limits{
      .batch_size = sampler.remainder == Remainder::pad
                        ? sampler.batch_size
                        : std::min(datasets.samples(), sampler.batch_size),
      .queued_batches = queued_batches_,
      .pixel_bytes = plan.pixel_bytes,
      .memory_bytes = setup.loader_memory_bytes()};
  loading::DecodeOptions options = plan.options.decode.value();
  for (const gpu::Gpu& gpu : setup.devices.gpus) {
    if (size() == plan.ranks()) break;
    options.device = {.device = gpu.number, .gpu_share = setup.devices.gpu_share};
    loading::LoadedBatch empty;  // a decoder starts at its first batch
    decoders_.emplace_back(loading::make_cuda_decoder(options, limits))->allocate(empty, {});
    // A Loader would go on without nvJPEG, which is not what was to be measured.
    const loading::JpegStatus jpeg = decoders_.back()->counters().jpeg;
    if (jpeg.uses_hardware || setup.devices.gpu_share) continue;
    throw make_error(ErrorKind::io, {},
                     message("on GPU {}, {}. Pass <decode cpu> to decode on the CPU instead",
                             gpu.number, jpeg.obstacle.empty() ? jpeg.description : jpeg.obstacle));
  }
}

loading::DecoderCounters CudaDecoders::counters() const {
  loading::DecoderCounters sum;
  std::vector<std::string> back_ends;
  for (const std::shared_ptr<loading::BatchDecoder>& decoder : decoders_) {
    const loading::DecoderCounters one = decoder->counters();
    sum.refused += one.refused;
    sum.failed += one.failed;
    if (one.failed > 0) sum.last_failure = one.last_failure;
    if (std::ranges::count(back_ends, one.jpeg.description) == 0)
      back_ends.push_back(one.jpeg.description);
  }
  sum.jpeg.description = joined(back_ends, ", and on other GPUs ");
  return sum;
}

}  // namespace shard
