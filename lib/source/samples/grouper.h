#pragma once

#include <shard/sources.h>

#include <functional>
#include <vector>

#include "source/files/entry.h"
#include "source/files/sources.h"

namespace shard {

struct GroupedFile : Entry {
  std::string field;
  std::string host;  ///< `a.jpg` for an `a.jpg.json` that joined it; otherwise empty.
};

/// The files of one sample, sorted by field, with no field twice.
struct Group {
  std::string stem;
  std::vector<GroupedFile> files;
};

/// Gathers files into samples. Its memory does not grow with their number, because in name order
/// all files of a stem lie within one short stretch.
class Grouper {
 public:
  static constexpr std::size_t max_files_per_sample = 10'000;

  /// `sources` and `compounds` must outlive it.
  Grouper(const Sources& sources, SameStem same_stem, std::span<const std::string> compounds,
          std::function<void(Group&)> take)
      : sources_(sources), same_stem_(same_stem), compounds_(compounds), take_(std::move(take)) {}

  /// Entries must come in order of name. These two throw Error for files that cannot be told apart.
  void add(Entry entry);
  void finish();

 private:
  [[nodiscard]] std::string field_of(const Entry& file, std::string own_field) const;
  [[nodiscard]] std::string way_out_for(const GroupedFile& first, const GroupedFile& second) const;
  void close(Group& group);
  void separate_images(const Group& group);
  void deliver(Group& group);
  [[noreturn]] void refuse(const GroupedFile& first, const GroupedFile& second,
                           std::string_view why) const;

  const Sources& sources_;
  SameStem same_stem_;
  std::span<const std::string> compounds_;
  std::function<void(Group&)> take_;
  std::vector<Group> open_;
};

}  // namespace shard
