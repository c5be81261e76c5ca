// Probes a few bytes in each stretch of a stream, since a long run cannot lie between two probes.
#include "formats/media/zero_runs.h"

#include <utility>

#include "formats/media/walker.h"

namespace shard::recording {

void ZeroRuns::keep(std::uint64_t begin, std::uint64_t end, std::string_view next) {
  if (end - begin >= min_run_bytes && runs_.size() < max_runs)
    runs_.push_back({begin, end, std::string(next.substr(0, 4))});
}

void ZeroRuns::close() { keep(end_ - std::exchange(trailing_zeros_, 0), end_, {}); }

void ZeroRuns::add(std::uint64_t offset, std::string_view piece) {
  if (offset != end_) close();
  if (!runs_.empty() && runs_.back().end + runs_.back().next.size() == offset)
    runs_.back().next += piece.substr(0, 4 - runs_.back().next.size());
  end_ = offset + piece.size();
  std::size_t at = piece.find_first_not_of('\0');
  if (at == std::string_view::npos) {
    trailing_zeros_ += piece.size();
    return;
  }
  keep(offset - trailing_zeros_, offset + at, piece.substr(at));
  const std::size_t last = piece.find_last_not_of('\0');
  trailing_zeros_ = piece.size() - last - 1;
  for (at += min_run_bytes; at < last; at += min_run_bytes) {
    if (piece[at] != '\0') continue;
    const std::size_t begin = piece.find_last_not_of('\0', at) + 1;
    at = piece.find_first_not_of('\0', at);
    keep(offset + begin, offset + at, piece.substr(at));
  }
}

std::vector<ZeroRuns::ZeroRun>::const_iterator ZeroRuns::first_run_after(
    std::uint64_t offset) const {
  return std::ranges::upper_bound(runs_, offset, {}, &ZeroRun::end);
}

/// Hardware encoders pad NAL units with zeros. The length of the next unit then follows, and that
/// unit ends with the packet or in padding of its own.
bool ZeroRuns::pads_nal_unit(const ZeroRun& run, std::uint64_t packet_end) const {
  for (std::size_t bytes = 1; bytes <= run.next.size(); ++bytes) {
    const std::uint64_t end = run.end + bytes + big_endian(run.next.substr(0, bytes));
    const auto padding = first_run_after(end - 1);
    if (end == packet_end || (padding != runs_.end() && padding->end <= end + 3)) return true;
  }
  return false;
}

bool ZeroRuns::check(std::uint64_t begin, std::uint64_t end, PacketKind kind) const {
  constexpr std::uint64_t start_bytes = 8;
  if (kind == PacketKind::any || end - begin < start_bytes) return true;
  for (auto run = first_run_after(begin); run != runs_.end() && run->begin < end; ++run) {
    const bool covers_start = run->begin <= begin && run->end >= begin + start_bytes;
    if (!covers_start && kind == PacketKind::compressed) return true;
    if (!covers_start && run->begin <= begin) continue;
    if (!covers_start && run->end >= end) return end - run->begin < min_run_bytes;
    if (covers_start || !pads_nal_unit(*run, end)) {
      fail(Condition::corrupt, "{} bytes of its packets are zeros, from byte {} on",
           run->end - run->begin, run->begin);
    }
  }
  return true;
}

}  // namespace shard::recording
