#include "jobs/bench/probes.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/threads/thread_group.h"
#include "formats/common/crc32c.h"
#include "jobs/bench/run/run.h"

namespace shard {
namespace {

constexpr std::size_t verified_bytes = 16 << 20;
/// So that one's copy runs while the other's is being queued.
constexpr std::size_t links_for_a_gpu = 2;
/// Large enough for the link's full rate, whatever size suits the storage.
constexpr std::size_t link_block_bytes = 2 << 20;

/// Does one bit of work, and returns the bytes that it covered.
using Bit = std::function<std::uint64_t()>;

/// Calls each on a thread of its own, over and over. Returns the sum of their bytes per second.
double race(const BenchContext& context, const std::vector<Bit>& bits) {
  std::vector<double> rates(bits.size());
  const Stopwatch clock;
  ThreadGroup crew;
  for (std::size_t i = 0; i < bits.size(); ++i) {
    crew.start([&, i](const std::stop_token& stop) {
      std::uint64_t bytes = 0;
      do {
        bytes += bits[i]();
      } while (clock.seconds() < context.workload.schedule.probe_seconds && !stop.stop_requested());
      rates[i] = static_cast<double>(bytes) / clock.seconds();
    });
  }
  while (!crew.wait_for(0.1)) context.job.checkpoint();
  crew.finish();
  return std::reduce(rates.begin(), rates.end());
}

double probe_verifying(const BenchContext& context) {
  context.job.begin_step("verifying alone");
  const ShardFile& shard = context.set.shards.front();
  const std::unique_ptr<ReadableFile> file = shard.open();
  const std::string start =
      file->read_text(0, std::min<std::uint64_t>(verified_bytes, file->size()));
  const SampleConsumer no_consumer;
  const std::unique_ptr<Engine> engine = make_inline_engine();
  const std::optional<Index> index = shard.valid_index();
  const Bit bit = [&] {
    FindingLog symptoms;
    const auto walk = make_parser({shard, symptoms, no_consumer, context.job.memory_bytes()},
                                  index ? &*index : nullptr);
    for (std::size_t at = 0; at < start.size(); at += context.tuning.block_bytes) {
      walk->feed(as_bytes(std::string_view(start).substr(at, context.tuning.block_bytes)));
    }
    return start.size();
  };
  // Rates are in stored bytes, so for a shard that is not plain, expanding it is part of the work.
  const Bit expanding_bit = [&] {
    return scan_shard_until(context.job, {.engine = engine.get()}, shard, no_consumer,
                            [](std::uint64_t bytes) { return bytes >= verified_bytes; });
  };
  return race(context,
              std::vector(std::min(context.rings(context.tuning), context.set.shards.size()),
                          shard.type.is_uncompressed() ? bit : expanding_bit));
}

DecodeRate probe_decoding(BenchContext& context, std::span<const HeldSample> samples) {
  const bool on_gpu = context.route.decode == Decode::gpu;
  const std::size_t groups = on_gpu ? context.route.gpus.size() : 1;
  const std::size_t count = groups * decoders_for_each(context, context.tuning.threads, groups);
  std::atomic<std::uint64_t> stored = 0;
  std::atomic<std::uint64_t> decoded = 0;
  std::deque<SampleDecoder> decoders;
  std::vector<Bit> bits;
  for (std::size_t i = 0; i < count; ++i) {
    SampleDecoder& decoder = decoders.emplace_back(
        context.processor, context.decoded, on_gpu ? &context.route.gpus[i % groups] : nullptr);
    bits.emplace_back([&, next = i * samples.size() / count]() mutable {
      const std::size_t first = next % samples.size();
      std::uint64_t bytes = 0;
      for (next = first; next < samples.size() && bytes < decoder.batch_bytes(); ++next) {
        bytes += samples[next].stored_bytes;
      }
      const std::span batch = samples.subspan(first, next - first);
      decoder.begin(batch);
      for (const HeldSample& sample : batch) {
        decoded += decoder.finish(sample, [](Bytes) {}).decoded_bytes;
      }
      stored += bytes;
      return bytes;
    });
    if (on_gpu) bits.back()();  // its first batch loads kernels and allocates
  }
  const double rate = race(context, bits);
  return {rate, rate * static_cast<double>(decoded) / static_cast<double>(stored)};
}

/// Sends a ring's blocks to a GPU in turn, and compares the checksums taken there.
class LinkProbe {
 public:
  LinkProbe(const BenchContext& context, const gpu::Gpu& gpu)
      : findings_(context.findings),
        ring_(4, link_block_bytes),
        link_(gpu::make_link(gpu, ring_.slots(), ring_.block_bytes(), ring_.memory())) {
    std::uint32_t noise = 1;
    for (std::byte& byte : ring_.memory()) {
      noise = (noise * 1'664'525) + 1'013'904'223;
      byte = static_cast<std::byte>(noise >> 24);
    }
    const auto size = static_cast<std::uint32_t>(ring_.block_bytes());
    for (std::uint32_t at = 0; at < size; at += gpu::ChecksumRange::max_bytes) {
      pieces_.push_back({at, std::min(gpu::ChecksumRange::max_bytes, size - at)});
    }
    for (std::size_t slot = 0; slot < ring_.slots(); ++slot) {
      std::vector<std::uint32_t>& checksums = expected_.emplace_back();
      for (const auto [offset, bytes] : pieces_) {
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
    link_->send(slot, ring_.slot(slot), pieces_);
    return is_busy ? ring_.block_bytes() : 0;
  }

 private:
  FindingLog& findings_;
  BlockRing ring_;
  std::unique_ptr<gpu::DeviceLink> link_;
  std::vector<gpu::ChecksumRange> pieces_;
  std::vector<std::vector<std::uint32_t>> expected_;
  std::uint64_t sent_ = 0;
  bool has_failed_ = false;
};

/// All at once, since GPUs behind one PCIe switch share its uplink.
double probe_links(const BenchContext& context) {
  context.job.begin_step("copying alone");
  std::deque<LinkProbe> probes;
  std::vector<Bit> bits;
  for (const gpu::Gpu& gpu : context.route.gpus) {
    for (std::size_t i = 0; i < links_for_a_gpu; ++i) {
      bits.emplace_back(std::ref(probes.emplace_back(context, gpu)));
    }
  }
  return race(context, bits);
}

std::uint64_t stored_bytes_of(std::span<const HeldSample> samples) {
  std::uint64_t bytes = 0;
  for (const HeldSample& sample : samples) bytes += sample.stored_bytes;
  return bytes;
}

}  // namespace

Probes probe_stages(BenchContext& context) {
  const RunPlan reading{"reading alone",
                        {2 * context.workload.schedule.probe_seconds},
                        context.tuning,
                        LastStage::read};
  Probes probes{.read = run_pipeline(context, reading).rate().bytes_per_second};
  if (!context.route.direct) probes.verify = probe_verifying(context);
  if (context.route.decode != Decode::none && context.excerpt.images > 0) {
    context.job.begin_step("decoding alone");
    probes.decode = probe_decoding(context, context.excerpt.samples);
  }
  if (!context.route.gpus.empty()) probes.link = probe_links(context);
  return probes;
}

std::optional<Shrinkage> probe_shrinking(BenchContext& context, const Probes& probes) {
  context.job.begin_step("trying smaller images");
  image::ImageProcessor shrinker({.mode = ImageMode::encode,
                                  .max_pixels = context.options.max_pixels,
                                  .resize = Shrinkage::side},
                                 context.job.memory_bytes());
  std::vector<HeldSample> samples = std::move(context.excerpt.samples);
  const std::uint64_t before = stored_bytes_of(samples);
  std::atomic<bool> shrunk = false;
  const auto shrink = [&](std::size_t i) {
    context.job.checkpoint();
    for (HeldMember& member : samples[i].members) {
      if (!member.is_image) continue;
      MediaResult result = shrinker.process(member.payload, "jpg", samples[i].where(), true);
      if (!result.rewritten || result.stored.pixels() == result.original.pixels()) continue;
      samples[i].stored_bytes += result.rewritten->size() - member.size;
      member = {true, result.rewritten->size(), std::move(*result.rewritten)};
      shrunk = true;
    }
  };
  context.job.run([&] { parallel_each(samples.size(), 1, shrink); });
  if (!shrunk) return std::nullopt;

  Shrinkage shrinkage{static_cast<double>(stored_bytes_of(samples)) / static_cast<double>(before)};
  if (probes.decode) {
    shrinkage.decode_gain = probe_decoding(context, samples).stored_bytes_per_second /
                            shrinkage.stored_share / probes.decode->stored_bytes_per_second;
  }
  return shrinkage;
}

}  // namespace shard
