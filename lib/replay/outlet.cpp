#include "replay/outlet.h"

namespace shard {

Finding device_mismatch(Location where) {
  return {Severity::error, "device_mismatch",
          "the data was sound on the host, but did not arrive so in GPU memory; test this node's "
          "memory, PCIe link and GPU",
          std::move(where)};
}

void Outlet::count_read(std::uint64_t bytes, const SampleCounts& samples) {
  tally_.bytes += bytes;
  tally_.samples_read += samples.intact + samples.damaged;
  tally_.rejected += samples.damaged;
}

void Outlet::deliver(Visit& visit, std::uint64_t samples, std::uint64_t bytes) {
  visit.delivered += samples;
  tally_.delivered += samples;
  tally_.delivered_bytes += bytes;
  if (pacer_ != nullptr) pacer_->deliver(rank_, samples, stop_);
}

void Outlet::reject(Visit& visit, Finding why) {
  ++(why.severity == Severity::error ? visit.corrupt : visit.undecodable);
  ++tally_.rejected;
  visit.findings.add(std::move(why));
}

void Outlet::settle(const DeviceProof& proof) {
  const auto is_judged = [&] {
    return !parcels_.empty() && parcels_.front().end <= proof.judged_bytes();
  };
  while (is_judged()) {
    // A visit's parcels go together, which spares the shared counters.
    const std::shared_ptr<Visit> visit = parcels_.front().visit;
    std::uint64_t samples = 0;
    std::uint64_t bytes = 0;
    for (; is_judged() && parcels_.front().visit == visit; parcels_.pop_front()) {
      const Parcel& parcel = parcels_.front();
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

void Outlet::settle_all(DeviceProof& proof) {
  proof.reclaim_all();
  settle(proof);
  parcels_.clear();
}

}  // namespace shard
