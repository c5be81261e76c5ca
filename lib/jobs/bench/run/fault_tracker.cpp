#include "jobs/bench/run/fault_tracker.h"

namespace shard {

std::shared_ptr<ShardPass> FaultTracker::begin(std::size_t shard, bool whole_way) {
  return {new ShardPass(set_.shards[shard], shard), [this, whole_way](ShardPass* ended) {
            const std::unique_ptr<ShardPass> visit(ended);
            book(*visit, whole_way);
          }};
}

void FaultTracker::book(const ShardPass& visit, bool whole_way) {
  const bool vouched_for = visit.counts.intact >= visit.handed_on;
  if (!vouched_for) disowned_ += visit.delivered;
  Outcome outcome{visit.counts.damaged + visit.counts.lost + (vouched_for ? +visit.corrupt : 0),
                  visit.findings.findings()};
  const bool faulty = outcome.findings.count(Severity::error) > 0;
  const bool whole = whole_way && visit.finished &&
                     visit.delivered + visit.corrupt + visit.undecodable == visit.handed_on;

  const std::scoped_lock lock(mutex_);
  State& state = states_[visit.number];
  if (state == State::faulty || (state == State::sound && !faulty)) return;
  if (!whole) {
    if (outcome.findings.counts.empty()) return;
    const auto [place, is_new] = provisional_.try_emplace(visit.number);
    if (is_new || outcome.corrupt > place->second.corrupt) place->second = std::move(outcome);
    return;
  }
  // A fault that shows only at times is a fault too, so a sound visit does not erase it.
  const auto earlier = provisional_.find(visit.number);
  if (earlier != provisional_.end() &&
      (faulty || earlier->second.findings.count(Severity::error) == 0)) {
    provisional_.erase(earlier);
  }
  if (state == State::unseen) {
    ++covered_;
    covered_bytes_ += visit.shard.bytes;
    covered_samples_ += visit.counts.intact + visit.counts.damaged;
  }
  state = faulty ? State::faulty : State::sound;
  corrupt_ += outcome.corrupt;
  findings_.add(std::move(outcome.findings));
}

std::optional<double> FaultTracker::covered_sample_bytes() const {
  if (covered_samples_ == 0) return std::nullopt;
  return static_cast<double>(covered_bytes_) / static_cast<double>(covered_samples_);
}

std::uint64_t FaultTracker::close() {
  for (auto& [shard, outcome] : provisional_) {
    corrupt_ += outcome.corrupt;
    findings_.add(std::move(outcome.findings));
  }
  provisional_.clear();
  return corrupt_;
}

}  // namespace shard
