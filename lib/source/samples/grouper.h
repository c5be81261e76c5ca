// Grouper: gathers the files that share a stem into samples.
#pragma once

#include <shard/sources.h>

#include <functional>
#include <vector>

#include "base/message.h"
#include "source/files/entry.h"
#include "source/files/pairing_rules.h"
#include "source/files/sources.h"

namespace shard {

struct GroupedFile : Entry {
  std::string field;
  std::string host;  ///< For a sidecar `a.jpg.json`, the `a.jpg` that it joined.
};

/// The files of one sample, sorted by field, with no field twice.
struct FileGroup {
  std::string stem;
  std::vector<GroupedFile> files;
};

/// Memory does not grow with the number of files, because in name order all files of a stem are
/// close together.
class Grouper {
 public:
  static constexpr std::size_t max_files_per_sample = 10'000;

  /// Gets two files that cannot be told apart, and the Error that would have been thrown.
  using CollisionSink = std::function<void(const Entry&, const Entry&, const Error&)>;

  /// `sources` and `compounds` must outlive the grouper. With `on_collision` it continues after a
  /// collision: images of one stem are separated, and a group may have a field twice.
  Grouper(const Sources& sources, SameStem same_stem, std::span<const std::string> compounds,
          std::function<void(FileGroup&)> take, CollisionSink on_collision = {})
      : sources_(sources),
        same_stem_(same_stem),
        compounds_(compounds),
        take_(std::move(take)),
        on_collision_(std::move(on_collision)) {}

  /// The rules that have named the entries, and that also give fields. They must outlive the
  /// grouper.
  void use(const PairingRules& pairing) { pairing_ = &pairing; }

  /// Entries must come in order of name. Both throw Error for files that cannot be told apart.
  void add(Entry entry);
  void finish();

 private:
  [[nodiscard]] std::string field_of(const Entry& file, std::string own_field) const;
  [[nodiscard]] Message hint_for(const GroupedFile& first, const GroupedFile& second) const;
  void close(FileGroup& group);
  void separate_images(const FileGroup& group);
  void deliver(FileGroup& group);
  void collide(const GroupedFile& first, const GroupedFile& second, const Message& why) const;
  void refuse(const Entry& first, const Entry& second, Error error) const;

  const Sources& sources_;
  SameStem same_stem_;
  std::span<const std::string> compounds_;
  std::function<void(FileGroup&)> take_;
  CollisionSink on_collision_;
  const PairingRules* pairing_ = nullptr;
  std::vector<FileGroup> open_;
};

}  // namespace shard
