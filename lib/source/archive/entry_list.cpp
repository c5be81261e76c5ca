#include "source/archive/entry_list.h"

#include <climits>
#include <map>

#include "formats/common/text.h"

namespace shard::archive {
namespace {

constexpr int max_link_hops = 40;

/// Learns from an archive's members where its links lead.
class LinkTargets {
 public:
  /// `links` must outlive this.
  explicit LinkTargets(const MemberList::Links& links) : targets_(links.begin(), links.end()) {
    for (const auto& [path, target] : links) {
      if (target) found_[*target];
    }
  }

  void notice(const Entry& entry) {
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

  /// What the link at `path` ends in, once every member was noticed.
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
  std::map<std::string_view, std::optional<Entry>> found_;               ///< By the target's.
};

/// Without `./`, a leading slash or empty names. Nothing if it leads above its top.
std::optional<std::string> tidy_path(std::string_view path) {
  std::string tidy;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (name == "..") {
      if (tidy.empty()) return std::nullopt;
      tidy.erase(tidy.find('/') == std::string::npos ? 0 : tidy.rfind('/'));
    } else if (!name.empty() && name != ".") {
      tidy.append(tidy.empty() ? "" : "/").append(name);
    }
  }
  return tidy;
}

}  // namespace

void MemberList::add(const ArchiveEntry& member) {
  using Type = ArchiveEntry::Type;
  const std::optional<std::string> path = tidy_path(member.path);
  if (path == "" && member.type == Type::folder) return;
  Entry entry{.path = path.value_or(""), .size = member.size, .place = member.place};
  if (entry.path.empty() || entry.path.size() >= PATH_MAX ||
      entry.path.find('\0') != std::string::npos) {
    entry = {.path = "/" +
                     member.path.substr(0, std::min<std::size_t>(member.path.find('\0'), PATH_MAX)),
             .kind = EntryKind::unsafe_path};
  } else if (member.type == Type::hard_link) {
    links_.emplace_back(entry.path, tidy_path(member.link));
    return;
  } else if (member.type == Type::symbolic_link) {
    links_.emplace_back(entry.path, member.link.starts_with('/')
                                        ? std::nullopt
                                        : tidy_path(entry.path + "/../" + member.link));
    return;
  } else if (member.type != Type::file) {
    entry = {.path = entry.path,
             .kind = member.type == Type::folder ? EntryKind::folder : EntryKind::special};
  }
  bytes_ += entry.size;
  tar_bytes_ += ascii_lower(entry.path).ends_with(".tar") ? entry.size : 0;
  records_.append(encode_entry(entry));
}

void MemberList::for_each(const std::function<void(Entry)>& take) const {
  RecordFile::Reader reader = records_.reader();
  while (const auto record = reader.next()) take(parse_entry(*record));
}

void MemberList::visit(const std::function<void(Entry, bool)>& take) {
  records_.flush();
  LinkTargets targets(links_);
  for_each([&](Entry entry) {
    targets.notice(entry);
    take(std::move(entry), false);
  });
  for (const auto& [path, target] : links_) {
    Entry entry = targets.follow(path, target);
    entry.path = path;
    take(std::move(entry), true);
  }
}

}  // namespace shard::archive
