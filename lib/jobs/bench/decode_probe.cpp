// Implements probe_decoding(): one sample at a time on the CPU, or whole batches for a GPU.
#include "jobs/bench/decode_probe.h"

#include <algorithm>

#include "base/threads/thread_pool.h"
#include "jobs/bench/feed/loader_feed.h"

namespace shard {
namespace {

/// A CUDA decoder, and the threads that a Loader would give it.
struct ProbedGpu {
  ProbedGpu(loading::BatchDecoder& cuda, unsigned threads)
      : decoder(cuda), pool({.max_threads = threads + cuda.sleeping_threads()}) {}

  loading::BatchDecoder& decoder;
  ThreadPool pool;
};

/// Decodes a DecodeSet's samples in turn. Thread-safe.
class DecodeProbe {
 public:
  DecodeProbe(const BenchSetup& setup, const LoaderFeed& feed, DecodeCounts& counts,
              std::span<const HeldSample> samples, std::size_t batch_size)
      : held_(samples),
        batch_size_(batch_size),
        size_(decode_options(setup).value().crop.size),
        on_cpu_(make_loader_decoder(setup, batch_size)),
        decoder_(on_cpu_.get(), counts, decode_options(setup), feed.cuda_decoders().size() > 0) {
    for (const HeldSample& sample : samples) loaded_.push_back(as_loaded(sample, feed.catalog()));
  }

  /// Decodes one batch from sample `next` on, and advances that. Returns the stored bytes.
  std::uint64_t decode_batch(std::size_t& next, ProbedGpu* gpu) {
    loading::LoadedBatch batch{.size = size_};
    std::uint64_t bytes = 0;
    for (; batch.samples.size() < batch_size_; ++next) {
      batch.samples.emplace_back(loaded_[next % held_.size()]).rng = Rng{next};
      bytes += held_[next % held_.size()].stored_bytes;
    }
    on_cpu_->allocate(batch, {});
    const std::vector<DecodedSample> samples =
        gpu != nullptr ? decode_on_gpu(batch, *gpu) : std::vector{decode_on_cpu(batch, 0)};
    for (const DecodedSample& sample : samples) decoded_bytes_ += sample.decoded_bytes;
    stored_bytes_ += bytes;
    return bytes;
  }

  /// Decoded bytes for each stored byte.
  [[nodiscard]] double expansion() const {
    return static_cast<double>(decoded_bytes_) / static_cast<double>(stored_bytes_);
  }

 private:
  DecodedSample decode_on_cpu(loading::LoadedBatch& batch, std::size_t number) const {
    return decoder_.decode(batch, number, [](Bytes) {});
  }

  std::vector<DecodedSample> decode_on_gpu(loading::LoadedBatch& batch, ProbedGpu& gpu) const {
    loading::LoadedBatch on_device{batch.samples, batch.size};
    gpu.decoder.allocate(on_device, {});
    std::vector<DecodedSample> samples(batch_size_);
    std::vector<std::future<void>> tasks;
    for (std::size_t first = 0; first < batch_size_; first += gpu.decoder.samples_per_task()) {
      const std::size_t count = std::min(gpu.decoder.samples_per_task(), batch_size_ - first);
      tasks.push_back(gpu.pool.submit([&, first, count] {
        gpu.decoder.decode(on_device, first, count);
        for (std::size_t i = first; i < first + count; ++i) samples[i] = decode_on_cpu(batch, i);
      }));
    }
    // No failure may be rethrown while another task still uses the batch.
    for (const std::future<void>& task : tasks) task.wait();
    for (std::future<void>& task : tasks) task.get();
    gpu.decoder.finish(on_device);
    for (std::size_t i = 0; i < batch_size_; ++i)
      decoder_.add_main_image(batch, i, on_device.samples[i], samples[i]);
    return samples;
  }

  std::span<const HeldSample> held_;
  std::vector<loading::SampleRef> loaded_;
  std::size_t batch_size_;
  image::Size size_;
  std::shared_ptr<loading::CpuBatchDecoder> on_cpu_;
  SampleDecoder decoder_;
  std::atomic<std::uint64_t> stored_bytes_ = 0;
  std::atomic<std::uint64_t> decoded_bytes_ = 0;
};

}  // namespace

DecodeRate probe_decoding(const BenchSetup& setup, const LoaderFeed& feed, DecodeCounts& counts,
                          unsigned threads, std::span<const HeldSample> samples) {
  const CudaDecoders& cuda = feed.cuda_decoders();
  std::deque<ProbedGpu> gpus;
  for (std::size_t rank = 0; rank < cuda.size(); ++rank)
    gpus.emplace_back(*cuda.of_rank(rank), threads_per_rank(threads, cuda.size()));
  // Single samples on the CPU, so that a few large images do not make the probe much longer.
  const std::uint64_t batch_size =
      gpus.empty() ? 1
                   : std::min({feed.plan().value().options.sampler.batch_size,
                               feed.catalog()->samples(), std::uint64_t{samples.size()}});
  DecodeProbe probe(setup, feed, counts, samples, batch_size);

  const std::size_t count = gpus.empty() ? threads : gpus.size() * cuda.queued_batches();
  std::vector<ProbeStep> steps;
  for (std::size_t i = 0; i < count; ++i) {
    ProbedGpu* const gpu = gpus.empty() ? nullptr : &gpus[i % gpus.size()];
    steps.emplace_back([&probe, gpu, next = i * samples.size() / count]() mutable {
      return probe.decode_batch(next, gpu);
    });
  }
  // A GPU's first batches load kernels and allocate.
  if (!gpus.empty() && setup.workload.schedule.warm_up_seconds == 0) measure_rate(setup, steps);
  const double rate = measure_rate(setup, steps);
  return {rate, rate * probe.expansion()};
}

}  // namespace shard
