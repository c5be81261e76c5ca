#pragma once

#include <set>

#include "io/sort/sorter.h"
#include "source/files/entry.h"
#include "source/files/filter.h"

namespace shard {

/// What is to be kept out of a listing, or apart from it.
struct ListingRules {
  Filter filter;
  /// Files that the options name, such as a table, by source and path.
  std::set<std::pair<std::uint32_t, std::string>> option_files;
  bool seeks_metadata = false;  ///< Hugging Face's.
  bool opens_archives = false;
};

/// Everything met in the sources, whether by a walk, in a list or in an archive. Thread-safe.
class Listing {
 public:
  /// One thread's entries, which are added together.
  class EntryBatch {
   public:
    explicit EntryBatch(Listing& listing) : listing_(listing) {}

    /// Sorts out litter and what the rules exclude. `entry.name` is not needed.
    void add(Entry entry);
    /// Must follow the last add().
    void flush();

   private:
    Listing& listing_;
    std::string records_;
    std::uint64_t files_ = 0;
    std::uint64_t bytes_ = 0;
  };

  /// The arguments must outlive it.
  Listing(Job& job, const ListingRules& rules, const Path& scratch_folder, std::size_t memory_bytes)
      : job_(job),
        rules_(rules),
        scratch_folder_(scratch_folder),
        entries_(job, scratch_folder, memory_bytes) {}

  [[nodiscard]] const Path& scratch_folder() const { return scratch_folder_; }
  /// `litter` or `excluded` if a folder is not to be entered, nor a file examined.
  [[nodiscard]] std::optional<EntryKind> rule_out(std::string_view path) const;

  /// Archives that were set apart to be opened. They are in no other list.
  std::vector<Entry> take_archives();
  /// An archive that was kept as a file, if such archives are most of the bytes.
  [[nodiscard]] std::optional<Entry> dominant_archive() const;
  /// Files named as Hugging Face names its tables, in order. They are among the entries too.
  [[nodiscard]] std::vector<Entry> metadata_files() const;

  /// Visits each entry once, in order of name. To be called once, after all adding.
  void drain(const std::function<void(Entry)>& visit);

 private:
  /// Returns whether the entry has been set apart.
  bool take_note(Entry& entry);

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
