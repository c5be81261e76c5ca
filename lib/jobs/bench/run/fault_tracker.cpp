// Implements FaultTracker, which reports a shard's errors from its most complete pass.
#include "jobs/bench/run/fault_tracker.h"

namespace shard {

std::shared_ptr<ShardPass> FaultTracker::begin(std::size_t shard) {
  return {new ShardPass{set_.shards[shard], shard}, [this](ShardPass* ended) {
            const std::unique_ptr<ShardPass> pass(ended);
            record(*pass);
          }};
}

void FaultTracker::record(const ShardPass& pass) {
  const bool is_confirmed = pass.counts.intact >= pass.forwarded;
  if (!is_confirmed) retracted_ += pass.delivered;
  ShardFaults faults{pass.counts.damaged + pass.counts.lost + (is_confirmed ? +pass.corrupt : 0),
                     pass.findings.findings()};
  const bool faulty = faults.findings.count(Severity::error) > 0;
  const bool is_complete = pass.finished && pass.delivered + pass.corrupt == pass.forwarded;

  const std::scoped_lock lock(mutex_);
  State& state = states_[pass.number];
  if (state == State::faulty || (state == State::intact && !faulty)) return;
  if (!is_complete) {
    if (faults.findings.counts.empty()) return;
    const auto [entry, is_new] = partial_.try_emplace(pass.number);
    if (is_new || faults.corrupt > entry->second.corrupt) entry->second = std::move(faults);
    return;
  }
  // An intermittent error is still an error, so a clean pass does not erase it.
  const auto earlier = partial_.find(pass.number);
  if (earlier != partial_.end() &&
      (faulty || earlier->second.findings.count(Severity::error) == 0)) {
    partial_.erase(earlier);
  }
  if (state == State::unseen) {
    ++covered_;
    covered_bytes_ += pass.shard.bytes;
    covered_samples_ += pass.counts.intact + pass.counts.damaged;
  }
  state = faulty ? State::faulty : State::intact;
  corrupt_ += faults.corrupt;
  findings_.add(std::move(faults.findings));
}

std::uint64_t FaultTracker::close() {
  for (auto& [shard, faults] : partial_) {
    corrupt_ += faults.corrupt;
    findings_.add(std::move(faults.findings));
  }
  partial_.clear();
  return corrupt_;
}

}  // namespace shard
