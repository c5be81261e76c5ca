// CudaBatchDecoder: makes batches in a GPU's memory, with nvJPEG and the CPU's decoder.
#include "base/message.h"
#include "base/stopwatch.h"
#include "base/threads/thread_pool.h"
#include "base/wording.h"
#include "loader/cuda/shared_decode.h"

namespace shard::loading {
namespace {

gpu::Gpu find_device(int number) {
  const gpu::GpuList found = gpu::find_gpus();
  require_usage(
      !found.gpus.empty(),
      "device= needs a GPU, but {}. Check CUDA_VISIBLE_DEVICES, and that this process was "
      "not forked from one that uses CUDA",
      found.why_none);
  require_usage(static_cast<std::size_t>(number) < found.gpus.size(),
                "there is no device cuda:{}, since this process sees {}. Pass another device=",
                number, counted(found.gpus.size(), "GPU"));
  return found.gpus[static_cast<std::size_t>(number)];
}

/// It starts CUDA at the first batch, when the program has chosen its device and forked its ranks.
class CudaBatchDecoder final : public BatchDecoder {
 public:
  CudaBatchDecoder(const DecodeOptions& options, const BatchLimits& limits,
                   std::shared_ptr<CpuBatchDecoder> cpu)
      : options_(options), limits_(limits) {
    tools_ = {.options = options.device.value(),
              .cpu = std::move(cpu),
              .tally = std::make_shared<DecodeTally>()};
  }
  CudaBatchDecoder(const CudaBatchDecoder&) = delete;
  CudaBatchDecoder& operator=(const CudaBatchDecoder&) = delete;
  ~CudaBatchDecoder() override {
    if (is_forked()) std::ignore = thread_.release();  // the child has the pool, but no thread
  }

  [[nodiscard]] std::size_t samples_per_task() const override { return 4; }

  [[nodiscard]] unsigned sleeping_threads() const override {
    const std::scoped_lock lock(mutex_);
    return 1 + (tools_.units ? tools_.units->decoder_count() : 0);
  }

  void allocate(LoadedBatch& batch, const Poll& poll) override {
    require_not_forked();
    const SharedDecodeTools tools = started_tools(poll);
    const Stopwatch clock;
    const auto work = call(
        [tools, samples = batch.samples.size()] {
          enter_gpu(tools.resources->gpu);
          return std::make_shared<SharedDecode>(tools, samples);
        },
        poll);
    awaiting_seconds_ += clock.seconds();
    batch.decoding = work;
    batch.buffer = {work, &work->assembly().host_memory()};
  }

  void decode(LoadedBatch& batch, std::size_t first, std::size_t count) override {
    work_of(batch).decode(batch, first, count);
  }

  void finish(LoadedBatch& batch) override {
    const gpu::Trace trace("crop on the GPU");
    batch.on_device = work_of(batch).assembly().finish(batch);
    for (SampleRef& ref : batch.samples) ref.pixels.reset();
    batch.buffer.reset();
    batch.decoding.reset();
  }

  void copy(const LoadedBatch& from, std::size_t source, LoadedBatch& to,
            std::size_t target) override {
    call(
        [&] {
          enter_gpu(tools_.resources->gpu);
          copy_on_device(*tools_.resources, from.on_device, source, to.on_device, target,
                         to.samples[target].crop_spec.size);
        },
        {});
  }

  [[nodiscard]] DecoderCounters counters() const override {
    DecoderCounters counters{.seconds_awaiting_gpu = awaiting_seconds_};
    tools_.tally->write_to(counters);
    const std::scoped_lock lock(mutex_);
    if (tools_.units) counters.jpeg = tools_.units->status();
    return counters;
  }

 private:
  /// Runs `work` on the decoder's thread. If `poll` can throw, `work` must own all that it uses.
  template <class Work>
  std::invoke_result_t<Work> call(Work work, const Poll& poll) {
    auto result = thread_->submit(std::move(work));
    while (poll && result.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
      poll();
    return result.get();
  }

  SharedDecodeTools started_tools(const Poll& poll) {
    std::unique_lock lock(mutex_);
    SharedDecodeTools tools = tools_;
    if (tools.units) return tools;
    lock.unlock();
    int device = tools.options.device.value_or(0);
    // A failure here is explained by find_device().
    if (!tools.options.device && cudaGetDevice(&device) != cudaSuccess) cudaGetLastError();
    tools = call(
        [tools, device, options = options_, limits = limits_]() mutable {
          const gpu::Gpu gpu = find_device(device);
          enter_gpu(gpu);
          tools.resources = make_on_gpu<AssemblyResources>(gpu, gpu, options, limits);
          tools.units = make_on_gpu<JpegUnits>(gpu, gpu, tools.options, limits.batch_size);
          return tools;
        },
        poll);
    lock.lock();
    if (!tools_.units) {
      tools_.resources = tools.resources;
      tools_.units = tools.units;
    }
    return tools_;
  }

  SharedDecode& work_of(const LoadedBatch& batch) const {
    enter_gpu(tools_.resources->gpu);
    return *static_cast<SharedDecode*>(batch.decoding.get());
  }

  DecodeOptions options_;
  BatchLimits limits_;
  mutable std::mutex mutex_;
  SharedDecodeTools tools_;  ///< It does not change once it has its units.
  std::atomic<double> awaiting_seconds_ = 0;
  std::unique_ptr<ThreadPool> thread_ =
      std::make_unique<ThreadPool>(ThreadPool::Options{.abandon_stuck_threads = true});
};

}  // namespace

std::shared_ptr<BatchDecoder> make_cuda_decoder(const DecodeOptions& options,
                                                const BatchLimits& limits) {
  require_cuda_driver();
  return std::make_shared<CudaBatchDecoder>(options, limits,
                                            make_cpu_decoder(as_plain_rgb(options), limits));
}

}  // namespace shard::loading
