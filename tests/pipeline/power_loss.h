// PowerLoss: a fake operating system that records what a power failure could leave on disk.
#pragma once

#include <mutex>
#include <random>
#include <vector>

#include "support/files.h"

namespace shard::test {

/// What a folder might hold when the power comes back.
struct DiskState {
  struct Content {
    std::string bytes;
    std::uint64_t modified = 0;
  };

  std::vector<Path> folders;
  std::map<Path, Content> files;

  /// Replaces everything at `root` with this state.
  void restore(const Path& root) const;
};

/// Follows all changes below a folder, and after each one draws what a loss of power could leave.
/// It grants no more than POSIX: a file's bytes last once it is synced, and a name once its folder
/// is. Any other change is kept or lost on its own, though a rename is never half done. A file
/// keeps its latest time even if its bytes are lost.
class PowerLoss final : public System {
 public:
  /// What `root` holds now counts as durable.
  PowerLoss(Path root, std::uint64_t seed);

  /// One for each change so far, in order.
  [[nodiscard]] const std::vector<DiskState>& states() const { return states_; }
  /// The state in which everything that is not durable is lost.
  [[nodiscard]] DiskState worst_state();

  long open(int folder, const char* path, int flags) override;
  long write(int file, std::uint64_t offset, Bytes bytes) override;
  long truncate(int file, std::uint64_t bytes) override;
  long sync(int file) override;
  long sync_folder(int folder) override;
  long make_folder(const char* path) override;
  long rename(const char* from, const char* to) override;
  long remove(const char* path) override;

 private:
  using Inode = std::uint64_t;

  struct Name {
    Inode folder = 0;  ///< 0 for no name at all.
    std::string name;
    std::uint64_t given = 0;  ///< Of two files with one name, the later has replaced the earlier.
  };

  struct Node {
    File file;  ///< Open, so that no other file gets its inode.
    bool is_folder = false;
    std::vector<Name> names{{}};  ///< The first is durable, and any of them may be found.
    std::string synced;
  };

  static Inode inode_of(int folder, const Path& path = {});
  static DiskState::Content content_of(const Node& node);
  Node& adopt(const Path& path);
  Name name_for(const Path& path);
  long changing(const std::function<long()>& call);
  DiskState draw(double survival);

  Path root_;
  std::mt19937_64 rng_;
  std::mutex mutex_;
  std::map<Inode, Node> nodes_;
  std::uint64_t names_given_ = 0;
  std::vector<DiskState> states_;
};

}  // namespace shard::test
