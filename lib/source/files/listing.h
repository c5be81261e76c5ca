// Listing: everything found in the sources by a walk, a list or an archive, sorted by name.
#pragma once

#include <set>

#include "io/sort/sorter.h"
#include "source/files/entry.h"
#include "source/files/filter.h"

namespace shard {

/// What to leave out of a listing, or to set apart.
struct ListingRules {
  Filter filter;
  /// Files that the options name, such as a table, by source and path.
  std::set<std::pair<std::uint32_t, std::string>> option_files;
  bool seeks_metadata = false;  ///< Collect Hugging Face's metadata files.
  bool opens_archives = false;
  /// If set, it gets each input file, and whether --include has it. It may change the file's kind,
  /// and returns the name to sort and group it by, or nothing. It must be thread-safe.
  std::function<std::string(Entry&, bool)> arrange{};
};

/// Thread-safe.
class Listing {
 public:
  /// One thread's entries, which are added together.
  class EntryBatch {
   public:
    explicit EntryBatch(Listing& listing) : listing_(listing) {}

    /// Applies the listing's rules. `entry.name` is not needed.
    void add(Entry entry);
    /// Must follow the last add().
    void flush();

   private:
    Listing& listing_;
    std::string records_;
    std::uint64_t files_ = 0;
    std::uint64_t bytes_ = 0;
  };

  /// `job` and `rules` must outlive the listing.
  Listing(Job& job, const ListingRules& rules, const Path& scratch_folder, std::size_t memory_bytes)
      : job_(job),
        rules_(rules),
        scratch_folder_(scratch_folder),
        entries_(job, scratch_folder, memory_bytes) {}

  [[nodiscard]] const Path& scratch_folder() const { return scratch_folder_; }
  /// `junk` or `excluded` for a folder that must not be entered, or a file that need not be
  /// examined.
  [[nodiscard]] std::optional<EntryKind> rule_out(std::string_view path) const;

  /// Removes and returns the archives that were set apart to be opened. drain() does not visit
  /// them.
  std::vector<Entry> take_archives();
  /// The first archive, or part of one, that was kept as a file, if such files make up most of the
  /// bytes.
  [[nodiscard]] std::optional<Entry> dominant_archive() const;
  /// Hugging Face's metadata files, in order. drain() visits them too.
  [[nodiscard]] std::vector<Entry> metadata_files() const;

  /// Visits each entry once, in order of name. Call it once, after all adding.
  void drain(const std::function<void(Entry)>& visit);

 private:
  /// Applies the rules to `entry`, and returns whether it was set apart as an archive.
  bool apply_rules(Entry& entry, std::string& paired_name);

  Job& job_;
  const ListingRules& rules_;
  Path scratch_folder_;
  Sorter entries_;
  std::atomic<std::uint64_t> bytes_ = 0;
  mutable std::mutex mutex_;
  std::vector<Entry> archives_;
  std::vector<Entry> metadata_;
  std::uint64_t kept_archive_bytes_ = 0;
  std::optional<Entry> first_kept_archive_;
};

}  // namespace shard
