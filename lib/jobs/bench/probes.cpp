// Implements the probes: a short run of the pipeline, or one step repeated on many threads.
#include "jobs/bench/probes.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/threads/thread_group.h"
#include "formats/common/crc32c.h"
#include "jobs/bench/decode_probe.h"

namespace shard {
namespace {

constexpr std::size_t verified_bytes = 16 << 20;
/// One link's copy runs while the other's is being queued.
constexpr std::size_t links_per_gpu = 2;
/// Large enough for the link's full rate, whatever size suits the storage.
constexpr std::size_t link_block_bytes = 2 << 20;
/// In a sweep, a later value must beat an earlier one by this factor, or noise would decide.
constexpr double worthwhile_gain = 1.03;
constexpr std::uint64_t min_sweep_block_bytes = 64 << 10;
constexpr std::uint64_t max_sweep_block_bytes = 16 << 20;

double probe_verifying(const BenchSetup& setup, const Tuning& tuning) {
  setup.job.begin_step("timing verification");
  const ShardFile& shard = setup.set.shards.front();
  const std::unique_ptr<ReadableFile> file = shard.open();
  const std::string start =
      file->read_text(0, std::min<std::uint64_t>(verified_bytes, file->size()));
  // Loaders verify payloads on the host. Block rings leave that to a GPU if they can.
  const SampleConsumer no_consumer{.verifies_payloads =
                                       !setup.devices.gpus.empty() && !setup.wants_loaders()};
  const std::unique_ptr<Engine> engine = make_inline_engine();
  const std::optional<Index> index = shard.valid_index();
  const ProbeStep parse = [&] {
    FindingLog ignored;
    const auto parser = make_parser({shard, ignored, no_consumer, setup.job.memory_bytes()},
                                    index ? &*index : nullptr);
    for (std::size_t at = 0; at < start.size(); at += tuning.block_bytes) {
      parser->feed(as_bytes(std::string_view(start).substr(at, tuning.block_bytes)));
    }
    return start.size();
  };
  // Rates are in stored bytes, so for a compressed shard, decompressing is part of the work.
  const ProbeStep decompress = [&] {
    return scan_shard_until(setup.job, {.engine = engine.get()}, shard, no_consumer,
                            [](std::uint64_t bytes) { return bytes >= verified_bytes; });
  };
  return measure_rate(setup, std::vector(std::min(setup.rings(tuning), setup.set.shards.size()),
                                         shard.type.is_uncompressed() ? parse : decompress));
}

/// Sends a ring's blocks to a GPU in turn, and compares the checksums taken there.
class LinkProbe {
 public:
  LinkProbe(FindingLog& findings, const gpu::Gpu& gpu)
      : findings_(findings),
        link_(gpu::make_link(gpu, ring_.slots(), ring_.block_bytes(), ring_.memory())) {
    std::uint32_t noise = 1;
    for (std::byte& byte : ring_.memory()) {
      noise = (noise * 1'664'525) + 1'013'904'223;
      byte = static_cast<std::byte>(noise >> 24);
    }
    constexpr std::uint32_t size = link_block_bytes;
    for (std::uint32_t at = 0; at < size; at += gpu::ChecksumRange::max_bytes) {
      ranges_.push_back({at, std::min(gpu::ChecksumRange::max_bytes, size - at)});
    }
    for (std::size_t slot = 0; slot < ring_.slots(); ++slot) {
      std::vector<std::uint32_t>& checksums = expected_.emplace_back();
      for (const auto [offset, bytes] : ranges_) {
        checksums.push_back(crc32c(ring_.slot(slot).subspan(offset, bytes)));
      }
    }
  }

  std::uint64_t operator()() {
    const std::size_t slot = sent_ % ring_.slots();
    const bool is_busy = sent_++ >= ring_.slots();
    if (is_busy && !std::ranges::equal(link_->receive(slot), expected_[slot]) &&
        !std::exchange(has_failed_, true)) {
      findings_.add(device_mismatch({}));
    }
    link_->send(slot, ring_.slot(slot), ranges_);
    return is_busy ? ring_.block_bytes() : 0;
  }

 private:
  FindingLog& findings_;
  BlockRing ring_{4, link_block_bytes};
  std::unique_ptr<gpu::DeviceLink> link_;
  std::vector<gpu::ChecksumRange> ranges_;
  std::vector<std::vector<std::uint32_t>> expected_;
  std::uint64_t sent_ = 0;
  bool has_failed_ = false;
};

/// Probes all GPUs at once, since GPUs behind one PCIe switch share its uplink.
double probe_links(const BenchSetup& setup, FindingLog& findings) {
  setup.job.begin_step("timing GPU copies");
  std::deque<LinkProbe> probes;
  std::vector<ProbeStep> steps;
  for (const gpu::Gpu& gpu : setup.devices.gpus) {
    for (std::size_t i = 0; i < links_per_gpu; ++i) {
      steps.emplace_back(std::ref(probes.emplace_back(findings, gpu)));
    }
  }
  return measure_rate(setup, steps);
}

std::uint64_t stored_bytes_of(std::span<const HeldSample> samples) {
  std::uint64_t bytes = 0;
  for (const HeldSample& sample : samples) bytes += sample.stored_bytes;
  return bytes;
}

Tuning first_near_best(const std::vector<SweepPoint>& points) {
  const double best = std::ranges::max(points, {}, &SweepPoint::bytes_per_second).bytes_per_second;
  const auto is_near = [&](const SweepPoint& point) {
    return point.bytes_per_second * worthwhile_gain >= best;
  };
  return std::ranges::find_if(points, is_near)->tuning;
}

}  // namespace

double measure_rate(const BenchSetup& setup, const std::vector<ProbeStep>& steps) {
  std::vector<double> rates(steps.size());
  const Stopwatch clock;
  ThreadGroup threads;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    threads.start([&, i](const std::stop_token& stop) {
      std::uint64_t bytes = 0;
      do {
        bytes += steps[i]();
      } while (clock.seconds() < setup.workload.schedule.probe_seconds && !stop.stop_requested());
      rates[i] = static_cast<double>(bytes) / clock.seconds();
    });
  }
  while (!threads.wait_for(0.1)) setup.job.checkpoint();
  threads.finish();
  return std::reduce(rates.begin(), rates.end());
}

Probes probe_stages(const BenchSetup& setup, RunHistory& history, const Tuning& tuning,
                    const DecodeSet& decode_set, FindingLog& findings) {
  const RunPlan reading{
      "timing reads", {2 * setup.workload.schedule.probe_seconds}, tuning, LastStage::read};
  Probes probes{.read = run_pipeline(setup, history, reading).rate().bytes_per_second};
  if (!setup.devices.direct) probes.verify = probe_verifying(setup, tuning);
  if (history.feed != nullptr && setup.devices.decode != Decode::none && decode_set.has_images) {
    setup.job.begin_step("timing decoding");
    probes.decode =
        probe_decoding(setup, *history.feed, history.decoded, tuning.threads, decode_set.samples);
  }
  if (!setup.devices.gpus.empty()) probes.link = probe_links(setup, findings);
  return probes;
}

std::optional<Shrinkage> probe_shrinking(const BenchSetup& setup, const RunHistory& history,
                                         unsigned threads, std::span<HeldSample> samples,
                                         const Probes& probes) {
  setup.job.begin_step("trying smaller images");
  image::ImageProcessor shrinker({.mode = ImageMode::encode,
                                  .max_pixels = setup.options.max_pixels,
                                  .resize = Shrinkage::side},
                                 setup.job.memory_bytes());
  const std::uint64_t before = stored_bytes_of(samples);
  std::atomic<bool> shrunk = false;
  const auto shrink = [&](std::size_t i) {
    setup.job.checkpoint();
    const Location where = setup.set.shards[samples[i].shard].at({}, samples[i].key);
    for (HeldImage& image : samples[i].images) {
      MediaResult result = shrinker.process(image.file, "jpg", where, true);
      if (!result.rewritten || result.stored.pixels() == result.original.pixels()) continue;
      samples[i].stored_bytes += result.rewritten->size() - image.file.size();
      image = {image.field, std::move(*result.rewritten)};
      shrunk = true;
    }
  };
  setup.job.run([&] { parallel_each(samples.size(), 1, shrink); });
  if (!shrunk) return std::nullopt;

  Shrinkage shrinkage{static_cast<double>(stored_bytes_of(samples)) / static_cast<double>(before)};
  if (probes.decode) {
    DecodeCounts unreported;
    shrinkage.decode_gain =
        probe_decoding(setup, *history.feed, unreported, threads, samples).stored_bytes_per_second /
        shrinkage.stored_share / probes.decode->stored_bytes_per_second;
  }
  return shrinkage;
}

std::vector<SweepPoint> sweep(const BenchSetup& setup, RunHistory& history, Tuning& tuning) {
  std::vector<SweepPoint> points;
  const auto vary = [&]<class T>(const char* name, T Tuning::* setting,
                                 const std::vector<T>& values, LastStage last_stage) {
    std::vector<SweepPoint> tried;
    for (const T value : values) {
      RunPlan plan{"trying settings", {setup.workload.schedule.probe_seconds}, tuning, last_stage};
      plan.tuning.*setting = value;
      if (!setup.fits(setup.rings(plan.tuning), plan.tuning)) continue;
      tried.push_back(
          {name, plan.tuning, run_pipeline(setup, history, plan).rate().bytes_per_second});
    }
    if (!tried.empty()) tuning = first_near_best(tried);
    points.insert(points.end(), tried.begin(), tried.end());
  };
  // Block size and depth are tried without decoding, which would hide their effect.
  if (!setup.options.block_bytes) {
    std::uint64_t largest = 0;
    for (const ShardFile& shard : setup.set.shards) largest = std::max(largest, shard.bytes);
    std::vector<std::uint64_t> sizes{min_sweep_block_bytes};
    while (sizes.back() < std::min(largest, max_sweep_block_bytes))
      sizes.push_back(4 * sizes.back());
    vary("block_bytes", &Tuning::block_bytes, sizes, LastStage::verified);
  }
  if (!setup.options.depth && (setup.scan.engine->overlaps() || !setup.devices.gpus.empty())) {
    vary("depth", &Tuning::depth, {1, 2, 4, 8, 16, 32}, LastStage::verified);
  }
  std::vector<unsigned> threads;
  for (unsigned count = 1; count < setup.job.threads(); count *= 2) threads.push_back(count);
  threads.push_back(setup.job.threads());
  // A verdict is about the whole node, so it uses fewer threads only if that is clearly faster.
  if (setup.workload.balance) std::ranges::reverse(threads);
  vary("threads", &Tuning::threads, threads, LastStage::all_stages);
  return points;
}

}  // namespace shard
