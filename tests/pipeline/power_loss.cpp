// Tracks which names and bytes are durable, and draws random states from the rest.
#include "power_loss.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

namespace shard::test {

void DiskState::restore(const Path& root) const {
  std::filesystem::remove_all(root);
  std::filesystem::create_directory(root);
  for (const Path& folder : folders) std::filesystem::create_directory(root / folder);
  for (const auto& [path, content] : files) {
    const File file = File::create(root / path);
    file.write(0, as_bytes(content.bytes));
    const timespec time{static_cast<time_t>(content.modified / 1'000'000'000),
                        static_cast<long>(content.modified % 1'000'000'000)};
    futimens(file.descriptor(), std::array{time, time}.data());
  }
}

PowerLoss::PowerLoss(Path root, std::uint64_t seed) : root_(std::move(root)), rng_(seed) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root_)) {
    Node& node = adopt(entry.path());
    node.names = {node.names.back()};
    if (!node.is_folder) node.synced = content_of(node).bytes;
  }
}

PowerLoss::Inode PowerLoss::inode_of(int folder, const Path& path) {
  FileStatus status;
  System().examine(folder, path.c_str(), status);
  return status.stamp.inode;
}

DiskState::Content PowerLoss::content_of(const Node& node) {
  System real;
  FileStamp stamp;
  real.restamp(node.file.descriptor(), stamp);
  std::string bytes(stamp.size, '\0');
  real.read(node.file.descriptor(), 0, std::as_writable_bytes(std::span(bytes)));
  return {bytes, stamp.modified};
}

PowerLoss::Name PowerLoss::name_for(const Path& path) {
  return {inode_of(AT_FDCWD, path.parent_path()), path.filename(), ++names_given_};
}

PowerLoss::Node& PowerLoss::adopt(const Path& path) {
  const auto [place, is_new] = nodes_.try_emplace(inode_of(AT_FDCWD, path));
  Node& node = place->second;
  if (is_new) {
    node.file = File(static_cast<int>(System::open(AT_FDCWD, path.c_str(), O_RDONLY)), path);
    node.is_folder = std::filesystem::is_directory(path);
    node.names.push_back(name_for(path));
  }
  return node;
}

long PowerLoss::changing(const std::function<long()>& call) {
  const std::scoped_lock lock(mutex_);
  const long result = call();
  if (result >= 0) states_.push_back(draw(static_cast<double>(rng_() % 5) / 4));
  return result;
}

long PowerLoss::open(int folder, const char* path, int flags) {
  if ((flags & O_CREAT) == 0 || !contains(root_, path)) return System::open(folder, path, flags);
  return changing([&] {
    const long result = System::open(folder, path, flags);
    if (result >= 0) adopt(path);
    return result;
  });
}

long PowerLoss::write(int file, std::uint64_t offset, Bytes bytes) {
  return changing([&] { return System::write(file, offset, bytes); });
}

long PowerLoss::truncate(int file, std::uint64_t bytes) {
  return changing([&] { return System::truncate(file, bytes); });
}

long PowerLoss::sync(int file) {
  return changing([&] {
    Node& node = nodes_.at(inode_of(file));
    node.synced = content_of(node).bytes;
    return 0;
  });
}

long PowerLoss::sync_folder(int folder) {
  return changing([&] {
    const Inode synced = inode_of(folder);
    for (auto& [inode, node] : nodes_) {
      for (std::size_t i = node.names.size() - 1; i > 0; --i) {
        if (node.names[i].folder != synced && node.names[i - 1].folder != synced) continue;
        node.names.erase(node.names.begin(), node.names.begin() + static_cast<std::ptrdiff_t>(i));
        break;
      }
    }
    return 0;
  });
}

long PowerLoss::make_folder(const char* path) {
  return changing([&] {
    const long result = System::make_folder(path);
    if (result == 0) adopt(path);
    return result;
  });
}

long PowerLoss::rename(const char* from, const char* to) {
  return changing([&] {
    const long result = System::rename(from, to);
    if (result == 0) nodes_.at(inode_of(AT_FDCWD, to)).names.push_back(name_for(to));
    return result;
  });
}

long PowerLoss::remove(const char* path) {
  return changing([&] {
    const Inode inode = inode_of(AT_FDCWD, path);
    const long result = System::remove(path);
    if (result == 0) nodes_.at(inode).names.emplace_back();
    return result;
  });
}

DiskState PowerLoss::worst_state() {
  const std::scoped_lock lock(mutex_);
  return draw(0);
}

/// `survival` is the chance that a change which is not yet durable survives.
DiskState PowerLoss::draw(double survival) {
  const auto survives = [&] { return static_cast<double>(rng_() % 1000) < survival * 1000; };
  using Holder = std::pair<std::uint64_t, Inode>;
  std::map<Inode, std::map<std::string, Holder>> listings;
  for (const auto& [inode, node] : nodes_) {
    std::size_t last = node.names.size() - 1;
    while (last > 0 && !survives()) --last;
    const Name& name = node.names[last];
    Holder& holder = listings[name.folder][name.name];
    holder = std::max(holder, {name.given, inode});
  }

  DiskState state;
  const std::function<void(Inode, const Path&)> add = [&](Inode folder, const Path& path) {
    for (const auto& [name, holder] : listings[folder]) {
      const Node& node = nodes_.at(holder.second);
      if (node.is_folder) {
        state.folders.push_back(path / name);
        add(holder.second, path / name);
        continue;
      }
      DiskState::Content& content = state.files[path / name] = content_of(node);
      if (survives()) continue;
      const std::size_t size = rng_() % 2 == 0 ? content.bytes.size() : node.synced.size();
      content.bytes = node.synced;
      content.bytes.resize(size);
    }
  };
  add(inode_of(AT_FDCWD, root_), {});
  return state;
}

}  // namespace shard::test
