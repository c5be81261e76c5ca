#include "pack/skip_log.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/words.h"

namespace shard {
namespace {

constexpr std::size_t examples_per_reason = 3;

}  // namespace

SkipLog::SkipLog(Job& job, const Path& scratch_folder)
    : lines_(job, scratch_folder, job.memory_bytes() / 16), examples_(examples_per_reason) {}

void SkipLog::list(const Skip& skip) { lines_.add(encode_skip(skip)); }

void SkipLog::add_fault(const Skip& skip) {
  add_filtered(skip);
  ++faults_;
  require_within_limit();
}

void SkipLog::add_filtered(const Skip& skip) {
  list(skip);
  examples_.add(Severity::warning, skip.reason, {.path = skip.path, .key = skip.key}, skip.message);
}

void SkipLog::add_other(EntryKind kind, const std::string& path) {
  Skip skip = skip_for(kind);
  skip.path = path;
  skip.files = {path};
  list(skip);
  if (kind != EntryKind::table) ++(kind == EntryKind::litter ? litter_ : excluded_);
}

void SkipLog::enforce(const SkipLimit& limit, std::uint64_t all_samples) {
  const double share = static_cast<double>(all_samples) * limit.percent / 100;
  max_faults_ = std::max(limit.samples, static_cast<std::uint64_t>(share));
  require_within_limit();
}

void SkipLog::require_within_limit() const {
  if (faults_ <= max_faults_) return;
  throw Error(ErrorKind::data, {},
              fmt::format("more than {} would be skipped, so nothing was published. So far: {}. "
                          "Mend the files, or raise --max-skipped",
                          counted(max_faults_, "sample"), overview()));
}

Error SkipLog::nothing_left(const Path& source) const {
  const std::string skipped = overview();
  return {ErrorKind::data,
          {.path = source},
          skipped.empty()
              ? (excluded_ > 0
                     ? "the options exclude all its files; check --include, --exclude and --strip"
                     : "it holds no files to pack; check the path")
              : "no sample is left to pack. Skipped: " + skipped};
}

std::string SkipLog::overview() const {
  const Findings examples = examples_.findings();
  std::string text;
  for (const FindingCount& reason : examples.counts) {
    const Finding& first = *std::ranges::find(examples.listed, reason.code, &Finding::code);
    text += fmt::format("{}{} {} (such as {}: {})", text.empty() ? "" : "; ", grouped(reason.count),
                        reason.code, first.where.path, first.message);
  }
  return text;
}

void SkipLog::write(const Path& path) {
  const File file = File::create(path);
  std::uint64_t written = 0;
  std::string pending;
  const auto flush = [&] {
    file.write(written, as_bytes(pending));
    written += pending.size();
    pending.clear();
  };
  lines_.drain([&](std::string_view line) {
    pending.append(line).append(1, '\n');
    if (pending.size() >= 64 * page_bytes) flush();
  });
  flush();
  file.sync();
}

std::map<std::string, std::uint64_t> SkipLog::by_reason() const {
  std::map<std::string, std::uint64_t> counts;
  for (const FindingCount& reason : examples_.findings().counts) counts[reason.code] = reason.count;
  return counts;
}

}  // namespace shard
