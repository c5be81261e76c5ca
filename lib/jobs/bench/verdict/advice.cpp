#include "jobs/bench/verdict/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "jobs/bench/verdict/verdict.h"

namespace shard {
namespace {

constexpr double ample_headroom = 2;

std::uint64_t whole(double number) {
  return static_cast<std::uint64_t>(std::clamp(std::ceil(number), 1.0, 1e18));
}

class Adviser {
 public:
  explicit Adviser(const ReplayResult& result) : result_(result), balance_(*result.balance) {}

  std::vector<std::string> advise(const std::optional<Shrinkage>& shrinkage) {
    on_cores();
    on_storage();
    on_link();
    on_sharing();
    on_prefetching();
    if (shrinkage) on_shrinking(*shrinkage);
    on_shards();
    return std::move(advice_);
  }

 private:
  [[nodiscard]] const Stage& stage(std::string_view name) const {
    return *std::ranges::find(result_.stages, name, &Stage::name);
  }

  void on_cores() {
    const Stage& decode = stage("decode");
    const unsigned cores = std::min(result_.tuning.threads, result_.node.cpus);
    if (result_.decode == Decode::cpu && cover_of(decode).value_or(0) > 0) {
      const std::uint64_t needed = whole(cores / *cover_of(decode));
      advice_.push_back(fmt::format(
          "Decoding alone takes {} at {} each{}; this run had {}. Augmentation needs more.",
          counted(needed, "core"), sample_rate(decode.supply->samples_per_second / cores),
          balance_.gpus > 0
              ? fmt::format(", or {} for each GPU",
                            counted(divide_up(needed, balance_.gpus), "loader worker"))
              : "",
          cores));
    }
    if (decode.falls_short && result_.decode == Decode::cpu && result_.device == Device::cuda) {
      advice_.emplace_back("Try --decode gpu, which moves that work to nvJPEG.");
    }
    const Stage& verify = stage("verify");
    if (verify.falls_short && *cover_of(verify) > 0) {
      const std::uint64_t readers = std::min<std::uint64_t>(cores, result_.shards);
      advice_.push_back(fmt::format(
          "Parsing and verifying take {} and as many shards; this run had {}.",
          counted(whole(static_cast<double>(readers) / *cover_of(verify)), "core"), readers));
    }
  }

  void on_storage() {
    const Stage& read = stage("read");
    if (!read.falls_short) return;
    advice_.push_back(fmt::format(
        "The storage must deliver {}, and gave {}. Stripe the shards over more devices{}.",
        byte_rate(read.demand->bytes_per_second), byte_rate(read.supply->bytes_per_second),
        result_.sweep.empty() ? ", or see what --sweep finds" : ""));
  }

  void on_link() {
    const Stage& copy = stage("gpu_copy");
    if (!copy.falls_short) return;
    advice_.push_back(fmt::format(
        "The link has room for samples of {}, not {}. Send 8-bit or cropped images, and convert "
        "them on the GPU.",
        byte_size(copy.supply->bytes_per_second / copy.demand->samples_per_second),
        byte_size(result_.sample_bytes)));
  }

  void on_sharing() {
    if (!stage("together").falls_short || stage(balance_.bottleneck).falls_short) return;
    advice_.emplace_back(
        "Each stage would do alone, but they compete for the cores. Add cores, or raise "
        "--threads.");
  }

  /// With enough supply on average, stalls come from bursts or from one rank.
  void on_prefetching() {
    if (!result_.emulation || !result_.emulation->slowest_rank || balance_.headroom < 1 ||
        result_.emulation->utilisation > 0.995) {
      return;
    }
    const double worst = result_.emulation->stall_worst_seconds;
    advice_.push_back(fmt::format(
        "The supply is enough on average, but uneven: to bridge the worst stall of {}, prefetch {} "
        "batches for each GPU instead of {}.",
        duration(worst), grouped(balance_.prefetch_batches + whole(worst / balance_.step_seconds)),
        grouped(balance_.prefetch_batches)));
  }

  void on_shrinking(const Shrinkage& shrinkage) {
    const double gain = shrinkage.decode_gain.value_or(1);
    if (shrinkage.stored_share > 0.9 && gain < 1.1) return;
    advice_.push_back(fmt::format(
        "Packed with --resize {}, an excerpt took {:.0f}% of its bytes{}.", Shrinkage::side,
        100 * shrinkage.stored_share,
        shrinkage.decode_gain
            ? fmt::format(" and decoded {:.1f} times as fast, which makes about {}", gain,
                          sample_rate(gain * stage("decode").supply->samples_per_second))
            : ""));
  }

  void on_shards() {
    if (result_.shards >= std::min(result_.tuning.threads, 4U) || !stage("read").falls_short)
      return;
    advice_.push_back(fmt::format("Only {} can be read at once; pack with more --shards.",
                                  counted(result_.shards, "shard")));
  }

  const ReplayResult& result_;
  const Balance& balance_;
  std::vector<std::string> advice_;
};

}  // namespace

bool could_gain_by_shrinking(const ReplayResult& result) {
  return result.balance && result.balance->headroom < ample_headroom;
}

std::vector<std::string> advise(const ReplayResult& result,
                                const std::optional<Shrinkage>& shrinkage) {
  return Adviser(result).advise(shrinkage);
}

}  // namespace shard
