// Counts skipped samples by reason, enforces --max-skipped, and spools the lines to a file.
#include "source/samples/skip_log.h"

#include "base/wording.h"

namespace shard {
namespace {

constexpr std::size_t examples_per_reason = 3;
constexpr std::string_view file_name = "skipped";

}  // namespace

std::map<std::string, std::uint64_t> SkipSummary::by_reason() const {
  std::map<std::string, std::uint64_t> counts;
  for (const FindingCount& reason : samples.counts) counts[reason.code] = reason.count;
  return counts;
}

SkipLog::SkipLog(Path folder, SkipLog* total)
    : folder_(std::move(folder)), total_(total), examples_(examples_per_reason) {}

void SkipLog::record(const Skip& skip) {
  if (take_line_ || !folder_.empty()) add_line(encode_skip(skip));
  examples_.add(Severity::warning, skip.reason, {.path = skip.path, .key = skip.key},
                skip.message.text);
  keep_if_first(skip);
}

void SkipLog::keep_if_first(const Skip& skip) {
  const std::scoped_lock lock(mutex_);
  Skip& first = first_by_reason_.try_emplace(skip.reason, skip).first->second;
  if (std::tie(skip.path, skip.key) < std::tie(first.path, first.key)) first = skip;
}

void SkipLog::add_line(std::string_view line) {
  if (take_line_) take_line_(line);
  if (take_line_ || folder_.empty()) return;
  const std::scoped_lock lock(mutex_);
  if (!lines_) lines_.emplace(File::create(folder_ / file_name));
  lines_->append(line);
}

void SkipLog::add_fault(const Skip& skip) {
  if (refuses_faults_) {
    throw make_error(ErrorKind::data, {.path = skip.path, .key = skip.key},
                     skip.message + message(". Nothing was changed. Fix this file, or leave it out "
                                            "with <exclude>"));
  }
  record(skip);
  ++faults_;
  if (total_ != nullptr) total_->add_fault(skip);
  require_within_limit();
}

void SkipLog::add_filtered(const Skip& skip) {
  record(skip);
  if (total_ != nullptr) total_->add_filtered(skip);
}

void SkipLog::add(const SkipSummary& summary) {
  examples_.add(summary.samples);
  for (const auto& [reason, skip] : summary.first_by_reason) keep_if_first(skip);
  faults_ += summary.faults;
  junk_ += summary.junk;
  excluded_ += summary.excluded;
}

void SkipLog::add_other(EntryKind kind, const std::string& path) {
  Skip skip = skip_for(kind);
  skip.path = path;
  skip.files = {path};
  if (!folder_.empty()) add_line(encode_skip(skip));
  if (kind != EntryKind::table) ++(kind == EntryKind::junk ? junk_ : excluded_);
}

void SkipLog::enforce(const SkipLimit& limit, std::uint64_t all_samples) {
  const double share = static_cast<double>(all_samples) * limit.percent / 100;
  max_faults_ = std::max(limit.samples, static_cast<std::uint64_t>(share));
  require_within_limit();
}

void SkipLog::require_within_limit() const {
  if (faults_ <= max_faults_) return;
  throw make_error(
      ErrorKind::data, {},
      message("more than {} would be skipped, so nothing was written. Skipped so far: ",
              counted(max_faults_, "sample")) +
          overview() + message(". Fix the files, or raise <max_skipped>"));
}

std::uint64_t SkipLog::samples() const {
  std::uint64_t samples = 0;
  for (const FindingCount& reason : examples_.findings().counts) samples += reason.count;
  return samples;
}

Error SkipLog::nothing_left(const Path& source) const {
  Message why = "this source contains no files to pack. Check the path";
  if (excluded_ > 0)
    why = message(
        "the options exclude all files of this source. Check <include>, <exclude> and <strip>");
  if (const Message skipped = overview(); !skipped.text.empty())
    why = "no sample is left to pack. Skipped: " + skipped;
  return make_error(ErrorKind::data, {.path = source}, why);
}

Message SkipLog::overview() const {
  const std::scoped_lock lock(mutex_);
  const auto counts = SkipSummary{examples_.findings()}.by_reason();
  Message all;
  for (const auto& [reason, first] : first_by_reason_) {
    all = all +
          message("{}{} {} (first: {}: ", all.text.empty() ? "" : "; ",
                  with_commas(counts.at(reason)), reason, first.path) +
          first.message + ")";
  }
  return all;
}

SkipSummary SkipLog::close() {
  SkipSummary summary{examples_.findings(), faults_, junk_, excluded_, 0, first_by_reason_};
  if (lines_) {
    lines_->sync();
    summary.file_bytes = lines_->size();
    lines_.reset();
  }
  return summary;
}

void SkipLog::read(const Path& folder, const SkipSummary& summary,
                   const std::function<void(std::string_view)>& visit) {
  if (summary.file_bytes == 0) return;
  const Path path = folder / file_name;
  if (file_type(path) == FileType::missing) throw DamagedRecord(path);
  const RecordFile lines(File::open(path), summary.file_bytes);
  for (RecordFile::RangeReader reader = lines.reader(); const auto line = reader.next();)
    visit(*line);
}

}  // namespace shard
