// FileRoles: decides, while the sources are listed, what each file is for under a SourceLayout.
#pragma once

#include <set>

#include "source/files/filter.h"
#include "source/files/pairing_rules.h"
#include "source/samples/named/named_layouts.h"
#include "source/samples/source_context.h"

namespace shard {

/// The part of `folders` up to the innermost one that names a split, with its slash, or empty.
std::string_view split_folder_in(std::string_view folders);

/// `train` for `train2017` and `val` for `valid`. A name such as `dev-clean` stays.
std::string plain_split_name(std::string_view name);
/// The split that the source's own name gives, as `valid.zip` does, or empty.
std::string split_of_source(const Source& source, NamedLayout layout);

/// Its memory grows with the folders and the side files, and not with the samples.
class FileRoles {
 public:
  /// `options` must be from with_layout_options(), and must outlive this object.
  explicit FileRoles(const SourceOptions& options);

  /// Whether the options leave it nothing to do.
  [[nodiscard]] bool is_idle() const;
  /// For ListingRules::arrange. Thread-safe.
  std::string arrange(Entry& entry, bool is_included);
  /// Call it after the listing, and before any of the following. Throws Error if the sources are
  /// not in the named layout.
  void finish(const SourceContext& context);

  /// Whether arrange() kept this file, but the whole listing shows that it is outside the layout.
  [[nodiscard]] bool is_stray(const Entry& entry) const;
  [[nodiscard]] const PairingRules& pairing() const { return pairing_; }
  /// Both are in order of path.
  [[nodiscard]] const std::vector<Entry>& side_files() const { return side_files_; }
  [[nodiscard]] const std::vector<Entry>& folder_tables() const { return folder_tables_; }
  /// The results of split_folder_in() for the paired names of all media, if they are not empty.
  [[nodiscard]] const std::set<std::string>& split_folders() const {
    return seen_media_.split_folders;
  }
  /// Whether some annotation's paired name has exactly these folders.
  [[nodiscard]] bool has_annotations_in(std::string_view folders) const {
    return annotated_folders_.contains(folders);
  }
  /// For a file that an option names, but that is not on disk: the side file whose path ends so.
  /// Nothing if it is on disk. Throws Error if there is none, or several.
  [[nodiscard]] std::optional<Entry> find_named(const Path& file) const;

 private:
  enum class FileRole : std::uint8_t {
    media,
    other_media,
    annotation,
    side_file,
    folder_table,
    none
  };

  struct SeenFiles {
    std::uint64_t count = 0;
    std::string first;  ///< In order of path.
    std::set<std::string> split_folders;

    void add(const std::string& path, std::uint64_t files = 1);
  };

  [[nodiscard]] FileRole role_of(std::string_view path) const;
  void require_layout() const;

  const SourceOptions& options_;
  const LayoutDescription* named_;  ///< May be null.
  PairingRules pairing_;
  PairingRules own_pairing_;  ///< The user's rules alone.
  Filter media_;
  Filter other_media_;
  Filter not_media_;
  Filter annotations_;
  Filter side_patterns_;
  Filter table_patterns_;
  std::vector<std::string> sought_;  ///< Files that the options name, each after a slash.

  std::mutex mutex_;
  std::vector<Entry> side_files_;
  std::vector<Entry> folder_tables_;
  std::set<std::string, std::less<>> annotated_folders_;
  SeenFiles seen_media_;
  SeenFiles seen_other_media_;
  SeenFiles strays_;
};

}  // namespace shard
