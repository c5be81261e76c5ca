// Implements file lists: finds each listed name in the sources, in any of its usual spellings.

#include <algorithm>
#include <climits>
#include <utility>

#include "formats/common/text.h"
#include "formats/table/csv.h"
#include "formats/table/encoding.h"
#include "source/files/file_names.h"
#include "source/files/walk.h"
#include "source/files/walk_pool.h"

namespace shard {
namespace {

constexpr std::size_t names_per_round = 1024;
constexpr std::size_t searched_bytes = 64 << 10;

/// The name as typed, and then as it was before an editor, Windows or macOS changed it.
std::vector<std::string> spellings_of(std::string_view typed) {
  std::string name = name_as_utf8(csv::unquoted(typed));
  std::ranges::replace(name, '\\', '/');
  std::vector spellings{std::string(typed), name, to_nfc(name), to_nfd(name)};
  spellings.erase(std::unique(spellings.begin(), spellings.end()), spellings.end());
  return spellings;
}

bool leads_out(const Path& relative) { return relative.empty() || *relative.begin() == ".."; }

class ListedFileFinder {
 public:
  ListedFileFinder(const Sources& sources, const Path& leave_out, Listing& listing, Path list)
      : sources_(sources), listing_(listing), list_(std::move(list)) {
    for (const Source& source : sources) {
      if (source.archive || !source.only.empty()) {
        throw_usage_error(list_, message("<files_from> works only if every source is a folder. To "
                                         "choose files from an archive, use <include>"));
      }
      const Path real = real_path(source.folder->path());
      roots_.push_back(
          {real, full_path(source.folder->path()), real_path(leave_out).lexically_relative(real)});
    }
  }

  void add(const std::string& name, Listing::EntryBatch& batch) const {
    for (Entry& entry : find(is_url(name) ? without_secrets(name) : name)) {
      const Path& left_out = roots_[entry.source].left_out;
      if (entry.path == "." || (!left_out.empty() && contains(left_out, entry.path))) continue;
      if (entry.kind == EntryKind::folder) entry.kind = EntryKind::listed_folder;
      entry.kind = has_junk(entry.path) ? EntryKind::junk
                                        : listing_.rule_out(entry.path).value_or(entry.kind);
      batch.add(std::move(entry));
    }
  }

 private:
  struct SourceRoot {
    Path real;
    Path as_named;  ///< Absolute, with links unresolved.
    Path left_out;  ///< `leave_out`, relative to `real`. Empty if only one of them is a URL.
  };

  /// A name may be in several sources, as in parallel trees. One that is in none is `missing`.
  [[nodiscard]] std::vector<Entry> find(const std::string& typed) const {
    std::optional<Entry> missing;
    for (const Path name : spellings_of(typed)) {
      for (const bool from_here : {false, true}) {
        std::vector<Entry> found =
            from_here ? candidates_from_here(name) : candidates_below_sources(name);
        if (!missing && !found.empty()) missing = found.front();
        for (Entry& entry : found)
          entry = with_status(entry, *sources_[entry.source].folder, entry.path);
        std::erase_if(found, [](const Entry& entry) { return entry.kind == EntryKind::missing; });
        if (!found.empty()) return found;
      }
    }
    if (!missing) {
      throw_usage_error(list_, message("this list contains {}, which is not inside any source. Use "
                                       "a folder that contains all listed files as the source",
                                       typed));
    }
    missing->kind = EntryKind::missing;
    return {*missing};
  }

  [[nodiscard]] std::vector<Entry> candidates_below_sources(const Path& name) const {
    std::vector<Entry> entries;
    const Path relative = name.lexically_normal();
    for (std::uint32_t source = 0;
         name.is_relative() && !is_url(name) && !leads_out(relative) && source < roots_.size();
         ++source) {
      entries.push_back({.path = relative, .source = source});
    }
    return entries;
  }

  [[nodiscard]] std::vector<Entry> candidates_from_here(const Path& name) const {
    const Path absolute = (is_url(name) ? name : here_ / name).lexically_normal();
    for (std::uint32_t source = 0; source < roots_.size(); ++source) {
      for (const Path* root : {&roots_[source].as_named, &roots_[source].real}) {
        const Path relative = absolute.lexically_relative(*root);
        if (!leads_out(relative)) return {{.path = relative, .source = source}};
      }
    }
    return {};
  }

  const Sources& sources_;
  Listing& listing_;
  Path list_;
  Path here_ = std::filesystem::current_path();
  std::vector<SourceRoot> roots_;
};

}  // namespace

void list_named_files(const TextContext& context, const Sources& sources, const Path& list,
                      const Path& leave_out, Listing& listing) {
  using namespace std::string_view_literals;
  const FileRange text = decode_text(FileRange::open(context.job, list, context.scratch_folder),
                                     context, TextKind::file_names);
  const bool ended_by_nuls = text.read(0, searched_bytes).find('\0') != std::string::npos;
  ListedFileFinder lister(sources, leave_out, listing, text.name);
  WalkPool pool(context.job, listing);
  std::vector<std::string> names;
  bool has_names = false;
  const auto submit_names = [&] {
    const auto round = std::make_shared<const std::vector<std::string>>(std::exchange(names, {}));
    pool.distribute(round->size(), [&lister, round](std::size_t i, Listing::EntryBatch& batch) {
      lister.add((*round)[i], batch);
    });
  };
  for_each_line(context.job, text, ended_by_nuls ? "\0"sv : "\r\n", PATH_MAX,
                [&](std::string_view line) {
                  if (csv::trimmed(line).empty()) return;
                  has_names = true;
                  names.emplace_back(line);
                  if (names.size() == names_per_round) submit_names();
                });
  if (!has_names) refuse_text(text, "this list of files is empty. Put one path on each line");
  submit_names();
  pool.tasks().wait();
}

}  // namespace shard
