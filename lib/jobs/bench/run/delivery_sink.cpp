#include "jobs/bench/run/delivery_sink.h"

namespace shard {

Finding device_mismatch(Location where) {
  return {Severity::error, "device_mismatch",
          "the data was sound on the host, but did not arrive so in GPU memory; test this node's "
          "memory, PCIe link and GPU",
          std::move(where)};
}

void DeliverySink::count_read(std::uint64_t bytes, const SampleCounts& samples) {
  counters_.bytes += bytes;
  counters_.samples_read += samples.intact + samples.damaged;
  counters_.rejected += samples.damaged;
}

void DeliverySink::deliver(ShardPass& visit, std::uint64_t samples, std::uint64_t bytes) {
  visit.delivered += samples;
  counters_.delivered += samples;
  counters_.delivered_bytes += bytes;
  if (pacer_ != nullptr) pacer_->deliver(rank_, samples, stop_);
}

void DeliverySink::reject(ShardPass& visit, Finding why) {
  ++(why.severity == Severity::error ? visit.corrupt : visit.undecodable);
  ++counters_.rejected;
  visit.findings.add(std::move(why));
}

void DeliverySink::settle(const DeviceVerifier& proof) {
  const auto is_judged = [&] {
    return !parcels_.empty() && parcels_.front().end <= proof.judged_bytes();
  };
  while (is_judged()) {
    // A visit's parcels go together, which spares the shared counters.
    const std::shared_ptr<ShardPass> visit = parcels_.front().visit;
    std::uint64_t samples = 0;
    std::uint64_t bytes = 0;
    for (; is_judged() && parcels_.front().visit == visit; parcels_.pop_front()) {
      const InFlightSample& parcel = parcels_.front();
      if (proof.spoiled(parcel.begin, parcel.end)) {
        reject(*visit, device_mismatch(visit->shard.at(parcel.offset, parcel.key)));
      } else {
        ++samples;
        bytes += parcel.link_bytes;
      }
    }
    deliver(*visit, samples, bytes);
  }
}

void DeliverySink::settle_all(DeviceVerifier& proof) {
  proof.reclaim_all();
  settle(proof);
  parcels_.clear();
}

}  // namespace shard
