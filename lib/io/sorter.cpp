#include "io/sorter.h"

#include <oneapi/tbb/parallel_sort.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <queue>

namespace shard {
namespace {

constexpr std::size_t max_chunk_bytes = 4 << 20;
constexpr std::size_t records_per_checkpoint = 4096;

std::uint64_t prefix_of(std::string_view record) {
  std::uint64_t prefix = 0;
  record.copy(reinterpret_cast<char*>(&prefix), sizeof prefix);
  return __builtin_bswap64(prefix);
}

std::string_view record_at(const char* record) {
  return {record, load<std::uint32_t>(record - sizeof(std::uint32_t))};
}

}  // namespace

Sorter::Sorter(Job& job, Path scratch_folder, std::size_t memory_bytes)
    : job_(job), scratch_folder_(std::move(scratch_folder)), memory_bytes_(memory_bytes) {}

void Sorter::add(std::string_view record) {
  const std::scoped_lock lock(mutex_);
  store(record);
}

void Sorter::add_all(std::string_view records) {
  const std::scoped_lock lock(mutex_);
  for (ByteReader reader(records); !reader.empty();) store(reader.get_text());
}

void Sorter::store(std::string_view record) {
  const auto length = static_cast<std::uint32_t>(record.size());
  const std::size_t bytes = sizeof length + length;
  // Entries count twice, because their vector doubles as it grows.
  const std::size_t cost = bytes + (2 * sizeof(Entry));
  if (used_bytes_ + cost > memory_bytes_ && !entries_.empty()) spill();
  if (room_.size() < bytes) {
    room_ =
        chunks_.emplace_back(std::max(bytes, std::min(max_chunk_bytes, memory_bytes_ / 8))).span();
  }
  char* place = reinterpret_cast<char*>(room_.data());
  std::memcpy(place, &length, sizeof length);
  record.copy(place + sizeof length, length);
  entries_.push_back({prefix_of(record), place + sizeof length});
  room_ = room_.subspan(bytes);
  used_bytes_ += cost;
}

void Sorter::drain_memory(const std::function<void(std::string_view)>& visit) {
  const auto before = [](const Entry& a, const Entry& b) {
    return a.prefix != b.prefix ? a.prefix < b.prefix : record_at(a.record) < record_at(b.record);
  };
  // Isolated, because the caller may hold a lock that the job's other tasks want.
  job_.run([&] { tbb::this_task_arena::isolate([&] { tbb::parallel_sort(entries_, before); }); });

  constexpr std::size_t look_ahead = 8;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (i % records_per_checkpoint == 0) job_.checkpoint();
    if (i + look_ahead < entries_.size()) __builtin_prefetch(entries_[i + look_ahead].record);
    visit(record_at(entries_[i].record));
  }
  entries_ = std::vector<Entry>();
  chunks_.clear();
  room_ = {};
  used_bytes_ = 0;
}

void Sorter::spill() {
  RecordFile& runs = runs_ ? *runs_ : runs_.emplace(File::temporary(scratch_folder_));
  drain_memory([&](std::string_view record) { runs.append(record); });
  runs.flush();
  run_ends_.push_back(runs.size());
}

void Sorter::merge(const std::function<void(std::string_view)>& visit) {
  if (!runs_) return;
  const std::size_t buffer_bytes =
      std::clamp<std::size_t>(memory_bytes_ / run_ends_.size(), page_bytes, 1 << 20);
  std::vector<RecordFile::Reader> readers;
  readers.reserve(run_ends_.size());
  using Head = std::pair<std::string_view, RecordFile::Reader*>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto advance = [&](RecordFile::Reader* reader) {
    if (const auto record = reader->next()) heads.emplace(*record, reader);
  };

  std::uint64_t begin = 0;
  for (const std::uint64_t end : run_ends_) {
    advance(&readers.emplace_back(*runs_, begin, end, buffer_bytes));
    begin = end;
  }
  for (std::size_t i = 0; !heads.empty(); ++i) {
    if (i % records_per_checkpoint == 0) job_.checkpoint();
    const auto [record, reader] = heads.top();
    heads.pop();
    visit(record);
    advance(reader);
  }
  runs_.reset();
}

void Sorter::drain(const std::function<void(std::string_view)>& visit) {
  if (run_ends_.empty()) {
    drain_memory(visit);
  } else {
    spill();
    merge(visit);
  }
}

}  // namespace shard
