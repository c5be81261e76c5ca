// Implements EntryList: normalises members' paths, and resolves links within the archive.
#include "source/archive/entry_list.h"

#include <algorithm>
#include <climits>
#include <map>
#include <set>

#include "formats/common/text.h"

namespace shard::archive {
namespace {

constexpr int max_link_hops = 40;

/// Finds what an archive's links lead to, in one pass over its members.
class LinkTargets {
 public:
  /// `links` must outlive this object.
  explicit LinkTargets(const EntryList::Links& links) : targets_(links.begin(), links.end()) {
    for (const auto& [path, target] : links) {
      if (target) found_[*target];
    }
  }

  void add_member(const Entry& entry) {
    if (found_.empty()) return;
    if (const auto wanted = found_.find(entry.path);
        wanted != found_.end() && entry.kind == EntryKind::file) {
      wanted->second = entry;
    }
    for (std::size_t slash = entry.path.find('/'); slash != std::string::npos;
         slash = entry.path.find('/', slash + 1)) {
      const auto wanted = found_.find(std::string_view(entry.path).substr(0, slash));
      if (wanted != found_.end()) wanted->second = Entry{.kind = EntryKind::folder};
    }
  }

  /// What the link at `path` leads to. Call it after add_member() for every member.
  Entry follow(std::string_view path, std::optional<std::string_view> target) {
    int hops = 0;
    for (; target && !found_[*target] && hops < max_link_hops; ++hops) {
      const auto next = targets_.find(*target);
      target = next == targets_.end() ? std::nullopt : next->second;
    }
    if (target && (target->empty() || path.starts_with(std::string(*target) + '/')))
      return {.kind = EntryKind::link_loop};
    if (target && found_[*target]) return *found_[*target];
    return {.kind = hops == max_link_hops ? EntryKind::link_loop : EntryKind::missing};
  }

 private:
  std::map<std::string_view, std::optional<std::string_view>> targets_;  ///< By the link's path.
  std::map<std::string_view, std::optional<Entry>> found_;               ///< By the target's path.
};

/// Removes `./`, a leading slash and empty names. Nothing if the path leads out of the archive.
std::optional<std::string> normalize_path(std::string_view path) {
  std::string normal;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (name == "..") {
      if (normal.empty()) return std::nullopt;
      normal.erase(normal.find('/') == std::string::npos ? 0 : normal.rfind('/'));
    } else if (!name.empty() && name != ".") {
      normal.append(normal.empty() ? "" : "/").append(name);
    }
  }
  return normal;
}

}  // namespace

void EntryList::add(const ArchiveEntry& member) {
  using Type = ArchiveEntry::Type;
  const std::optional<std::string> path = normalize_path(member.path);
  const bool is_empty_file = member.type == Type::file && member.size == 0;
  if (path == "" && (member.type == Type::folder || is_empty_file)) return;
  Entry entry{.path = path.value_or(""), .size = member.size, .range = member.range};
  if (entry.path.empty() || entry.path.size() >= PATH_MAX ||
      entry.path.find('\0') != std::string::npos) {
    entry = {.path = "/" +
                     member.path.substr(0, std::min<std::size_t>(member.path.find('\0'), PATH_MAX)),
             .kind = EntryKind::unsafe_path};
  } else if (member.type == Type::hard_link) {
    links_.emplace_back(entry.path, normalize_path(member.link));
    return;
  } else if (member.type == Type::symbolic_link) {
    links_.emplace_back(entry.path, member.link.starts_with('/')
                                        ? std::nullopt
                                        : normalize_path(entry.path + "/../" + member.link));
    return;
  } else if (member.type != Type::file) {
    entry = {.path = entry.path,
             .kind = member.type == Type::folder ? EntryKind::folder : EntryKind::special};
  }
  if (entry.kind == EntryKind::file && entry.size == 0) empty_files_.push_back(hash64(entry.path));
  bytes_ += entry.size;
  tar_bytes_ += ascii_lower(entry.path).ends_with(".tar") ? entry.size : 0;
  records_.append(encode_entry(entry));
}

/// The sorted hashes of those empty files that have members below them.
std::vector<std::uint64_t> EntryList::find_empty_parents() {
  if (empty_files_.empty()) return {};
  std::ranges::sort(empty_files_);
  std::set<std::uint64_t> parents;
  const auto add_parents_of = [&](std::string_view path) {
    for (std::size_t slash = path.find('/'); slash != std::string_view::npos;
         slash = path.find('/', slash + 1)) {
      const std::uint64_t hash = hash64(path.substr(0, slash));
      if (std::ranges::binary_search(empty_files_, hash)) parents.insert(hash);
    }
  };
  for (auto reader = records_.reader(); const auto record = reader.next();)
    add_parents_of(parse_entry(*record).path);
  for (const auto& link : links_) add_parents_of(link.first);
  return {parents.begin(), parents.end()};
}

void EntryList::visit(const std::function<void(Entry, bool)>& take) {
  records_.flush();
  const std::vector<std::uint64_t> folders = find_empty_parents();
  LinkTargets targets(links_);
  for (auto reader = records_.reader(); const auto record = reader.next();) {
    Entry entry = parse_entry(*record);
    if (entry.kind == EntryKind::file && entry.size == 0 &&
        std::ranges::binary_search(folders, hash64(entry.path))) {
      entry = {.path = std::move(entry.path), .kind = EntryKind::folder};
    }
    targets.add_member(entry);
    take(std::move(entry), false);
  }
  for (const auto& [path, target] : links_) {
    Entry entry = targets.follow(path, target);
    entry.path = path;
    take(std::move(entry), true);
  }
}

}  // namespace shard::archive
