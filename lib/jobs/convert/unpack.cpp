// unpack(): writes the members of shards back as files, under their original paths.
#include <fcntl.h>
#include <fmt/format.h>
#include <shard/convert.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/message.h"
#include "formats/common/text.h"
#include "reader/scan/shard_scanner.h"
#include "reader/shard_reader.h"
#include "source/files/file_names.h"
#include "source/samples/planned_sample.h"

namespace shard {
namespace {

/// The scan holds members up to this size. Larger ones are read a second time, in pieces.
constexpr std::uint64_t max_held_bytes = 4 << 20;

/// Passes a file's content to the sink.
using ContentWriter = std::function<void(const PieceSink&)>;

/// Creates files below a folder. Follows no symbolic link, so that no name can lead outside.
class OutputTree {
 public:
  explicit OutputTree(const File& root) : root_(root) {}

  /// Returns false if the file exists with this content. Throws Error if it has other content.
  bool create(const Path& path, std::uint64_t size, const ContentWriter& content) {
    const int folder = open_folder(path.parent_path());
    const Path name = root_.path() / path;
    const auto open = [&](int flags) {
      return retry_transient(
          [&] { return os().open(folder, path.filename().c_str(), flags | O_NOFOLLOW); });
    };
    const long created = open(O_WRONLY | O_CREAT | O_EXCL);
    if (created == -EEXIST) {
      require_same(File(static_cast<int>(std::max(open(O_RDONLY | O_NONBLOCK), -1L)), name), size,
                   content);
      return false;
    }
    if (created < 0) throw io_error(name, "create it", static_cast<int>(-created));
    try {
      const File file(static_cast<int>(created), name);
      std::uint64_t done = 0;
      content([&](std::string_view piece) {
        file.write(std::exchange(done, done + piece.size()), as_bytes(piece));
      });
    } catch (const Error&) {
      unlinkat(folder, path.filename().c_str(), 0);
      throw;
    }
    return true;
  }

 private:
  static void require_same(const File& file, std::uint64_t size, const ContentWriter& content) {
    bool is_same =
        file.descriptor() >= 0 && file.status().type == FileType::file && file.size() == size;
    std::uint64_t done = 0;
    if (is_same) {
      content([&](std::string_view piece) {
        is_same = is_same &&
                  file.read_text(std::exchange(done, done + piece.size()), piece.size()) == piece;
      });
    }
    if (is_same) return;
    throw_usage_error(
        file.path(),
        "another file is there, and unpack never writes over one; move it away, or choose "
        "an empty folder");
  }

  int open_folder(const Path& folder) {
    if (folder.empty()) return root_.descriptor();
    if (folder == folder_path_) return folder_.descriptor();
    folder_path_.clear();
    Path name = root_.path();
    int parent = root_.descriptor();
    for (const Path& part : folder) {
      name /= part;
      const auto open = [&] {
        return os().open(parent, part.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
      };
      long opened = retry_transient(open);
      if (opened == -ENOENT)
        opened = mkdirat(parent, part.c_str(), 0777) == 0 || errno == EEXIST ? retry_transient(open)
                                                                             : -errno;
      if (opened == -ENOTDIR || opened == -ELOOP) {
        throw_usage_error(
            name,
            "a folder must be here, and this is a file or a link; move it away, or choose "
            "an empty folder");
      }
      if (opened < 0) throw io_error(name, "create the folder", static_cast<int>(-opened));
      folder_ = File(static_cast<int>(opened), {});
      parent = folder_.descriptor();
    }
    folder_path_ = folder;
    return parent;
  }

  const File& root_;
  Path folder_path_;
  File folder_;
};

/// A member's source path. If it was generated or its field was renamed, `STEM.FIELD` instead.
std::string path_for(const ScannedSample& sample, std::size_t number) {
  const std::string field(sample.members[number].field);
  std::string source = sample.source_of(number);
  if (!source.empty() &&
      (split_name(source).field == field || ascii_lower(source).ends_with('.' + field)))
    return source;
  for (std::size_t i = 0; source.empty() && i < sample.members.size(); ++i)
    source = sample.source_of(i);
  return std::string(source.empty() ? sample.key : split_name(source).stem) + '.' + field;
}

/// Whether a member is a label that came from a folder's name, and so needs no file.
bool is_implied_by_path(const ShardFile& shard, const ScannedSample& sample, std::size_t number) {
  const ScannedMember& member = sample.members[number];
  if (member.field != label_field || !shard.manifest || sample.members.size() == 1 ||
      !sample.source_of(number).empty())
    return false;
  const std::vector<std::string>& classes = shard.manifest->classes;
  const std::uint64_t label = parse_unsigned(member.payload).value_or(classes.size());
  if (label >= classes.size()) return false;
  const std::string& name = classes[label];
  return std::ranges::any_of(Path(to_nfc(path_for(sample, number))).parent_path(),
                             [&](const Path& part) {
                               const std::string folder = valid_utf8(part.native());
                               return folder == name || name.starts_with(folder + ' ');
                             });
}

class Unpacker {
 public:
  Unpacker(const File& root, const ShardFile& shard) : tree_(root), shard_(shard) {}

  void take(const ScannedSample& sample) {
    for (std::size_t i = 0; i < sample.members.size(); ++i) {
      if (is_implied_by_path(shard_, sample, i)) continue;
      const ScannedMember& member = sample.members[i];
      const std::string name = path_for(sample, i);
      const Path path = Path(name).lexically_normal();
      if (path.is_absolute() || std::ranges::count(Path(name), "..") > 0 ||
          name.find('\0') != std::string::npos) {
        throw Error(ErrorKind::data, shard_.at(sample.offset, sample.key),
                    fmt::format("its path {} leads out of the folder; read it with `shardpack "
                                "get`, or `shardpack remove` it",
                                name));
      }
      const bool is_new = tree_.create(path, member.size(),
                                       [&](const auto& write) { fetch(sample, member, write); });
      ++counts.files;
      counts.kept_files += is_new ? 0 : 1;
      counts.bytes += member.size();
    }
    ++counts.samples;
  }

  UnpackResult counts;

 private:
  void fetch(const ScannedSample& sample, const ScannedMember& member, const PieceSink& write) {
    if (member.payload.size() == member.size()) {
      write(member.payload);
      return;
    }
    if (!reader_) reader_.emplace(shard_);
    if (reader_->read(member.extent, write) == MemberStatus::intact) return;
    throw Error(ErrorKind::io, shard_.at(sample.offset, sample.key),
                "it changed while it was read; run again");
  }

  OutputTree tree_;
  const ShardFile& shard_;
  std::optional<ShardReader> reader_;
};

}  // namespace

UnpackResult unpack(const UnpackOptions& options, const Runtime& runtime) {
  Job job(runtime);
  FindingLog findings;
  const ShardSet set = locate_shards(job, options.inputs, {}, findings);
  require_usage(!options.output.empty(), "name an output folder with -o");
  if (set.kind == InputKind::files)
    throw_usage_error(set.loose.front(), "it holds no shards; name a dataset, or shards");
  require_no_error(findings, ". `shardpack repair` saves what is intact");
  make_folder(options.output);
  const File root = File::open_folder(options.output);

  EngineSelector engines(job);
  const ScanSettings settings = choose_scan_settings(job, engines, set, true);
  job.begin_step("unpacking", set.bytes);
  UnpackResult result{.shards = set.shards.size()};
  std::mutex mutex;
  job.run_each(
      std::min<std::size_t>(settings.workers, (descriptor_allowance() / 3) + 1), set.shards.size(),
      [&](std::size_t number) {
        Unpacker unpacker(root, set.shards[number]);
        FindingLog found;
        scan_shard(
            job, settings, BlockRing(settings.slots, settings.block_bytes), set.shards[number],
            found,
            {.take = [&](const ScannedSample& sample) { unpacker.take(sample); },
             .wants_payload =
                 [](const ScannedMember& member) { return member.extent.size <= max_held_bytes; },
             .wants_checksums = true});
        require_no_error(found,
                         ". The folder is incomplete, and not to be trusted; `shardpack repair` "
                         "saves what is intact");
        findings.add(found.findings());
        const std::scoped_lock lock(mutex);
        result.samples += unpacker.counts.samples;
        result.files += unpacker.counts.files;
        result.bytes += unpacker.counts.bytes;
        result.kept_files += unpacker.counts.kept_files;
      });
  if (syncfs(root.descriptor()) != 0 && errno != ENOSYS)
    throw io_error(options.output, "write", errno);
  result.findings = findings.findings();
  result.seconds = job.seconds();
  return result;
}

}  // namespace shard
