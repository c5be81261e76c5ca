// Implements Listing on a Sorter, and applies its rules to each entry.
#include "source/files/listing.h"

#include <algorithm>
#include <utility>

#include "formats/common/text.h"
#include "source/files/file_names.h"

namespace shard {
namespace {

constexpr std::size_t flush_bytes = 64 << 10;

bool comes_before(const Entry& a, const Entry& b) {
  return std::tie(a.path, a.source) < std::tie(b.path, b.source);
}

}  // namespace

void Listing::EntryBatch::add(Entry entry) {
  std::string paired_name;
  if (listing_.apply_rules(entry, paired_name)) return;
  put_text(records_, encode_entry(entry, paired_name));
  if (entry.kind == EntryKind::file) {
    ++files_;
    bytes_ += entry.size;
  }
  if (records_.size() >= flush_bytes) flush();
}

void Listing::EntryBatch::flush() {
  listing_.job_.checkpoint();
  listing_.entries_.add_all(records_);
  records_.clear();
  listing_.bytes_ += bytes_;
  listing_.job_.advance(std::exchange(files_, 0), std::exchange(bytes_, 0));
}

std::optional<EntryKind> Listing::rule_out(std::string_view path) const {
  if (is_junk(path)) return EntryKind::junk;
  return rules_.filter.excludes(path) ? std::optional(EntryKind::excluded) : std::nullopt;
}

bool Listing::apply_rules(Entry& entry, std::string& paired_name) {
  if (entry.kind == EntryKind::folder || !is_input(entry.kind)) return false;
  if (!rules_.option_files.empty() && rules_.option_files.contains({entry.source, entry.path})) {
    entry.kind = EntryKind::table;
    return false;
  }
  // --include applies to the contents of archives and metadata files, not to their own names.
  const bool is_file = entry.kind == EntryKind::file;
  const bool is_archive = is_file && archive_stem(entry.path).has_value();
  if (is_archive && rules_.opens_archives) {
    const std::scoped_lock lock(mutex_);
    archives_.push_back(std::move(entry));
    return true;
  }
  if (rules_.arrange) {
    paired_name = rules_.arrange(entry, rules_.filter.includes(entry.path));
    if (!is_input(entry.kind)) return false;
  }
  if (is_file && rules_.seeks_metadata && is_metadata_name(base_name(entry.path))) {
    const std::scoped_lock lock(mutex_);
    metadata_.push_back(entry);
  }
  if (!rules_.filter.includes(entry.path)) {
    entry.kind = EntryKind::excluded;
  } else if (is_archive || (is_file && why_archive_is_closed(entry.path))) {
    const std::scoped_lock lock(mutex_);
    kept_archive_bytes_ += entry.size;
    if (!first_kept_archive_ || comes_before(entry, *first_kept_archive_))
      first_kept_archive_ = entry;
  }
  return false;
}

std::vector<Entry> Listing::take_archives() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(archives_, {});
}

std::optional<Entry> Listing::dominant_archive() const {
  const std::scoped_lock lock(mutex_);
  return 2 * kept_archive_bytes_ > bytes_ ? first_kept_archive_ : std::nullopt;
}

std::vector<Entry> Listing::metadata_files() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Entry> files = metadata_;
  std::ranges::sort(files, comes_before);
  return files;
}

void Listing::drain(const std::function<void(Entry)>& visit) {
  std::string previous;
  entries_.drain([&](std::string_view record) {
    if (record == previous) return;  // a list may name a file twice
    previous = record;
    visit(parse_entry(record));
  });
}

}  // namespace shard
