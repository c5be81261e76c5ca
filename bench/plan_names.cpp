// plan_names FOLDER NAMES MEMORY_BYTES: plans a tree that exists only in a fake
// operating system, and prints the samples and each step's seconds. Scratch files are real.
#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <shard/pack.h>

#include <array>
#include <cstring>

#include "io/file.h"

namespace shard {
namespace {

/// The source holds classes, and each class up to 100,000 photographs.
class FakeTree final : public System {
 public:
  explicit FakeTree(std::uint64_t names) : names_(names) {}

  long open(int folder, const char* path, int flags) override {
    const bool is_made_up = folder != AT_FDCWD;
    const long opened =
        is_made_up ? System::open(folder, ".", flags) : System::open(folder, path, flags);
    if (opened < 0) return opened;
    Cursor& cursor = cursors_.at(static_cast<std::size_t>(opened)) = {};
    if (is_made_up && *path == '.') {
      cursor = {DescriptorKind::source, 0, divide_up(names_, names_per_class)};
    } else if (is_made_up) {
      const std::uint64_t first = std::stoull(path + 1) * names_per_class;
      cursor = {DescriptorKind::a_class, first, std::min(first + names_per_class, names_)};
    }
    return opened;
  }

  long examine(int folder, const char* path, FileStatus& status) override {
    if (folder == AT_FDCWD || cursor_of(folder).kind != DescriptorKind::a_class) {
      return System::examine(folder, path, status);
    }
    status = {.type = *path == '\0' ? FileType::folder : FileType::file,
              .stamp = {.size = 110'000, .modified = 1, .inode = cursor_of(folder).end}};
    return 0;
  }

  long list(int folder, std::span<char> into) override {
    Cursor& cursor = cursor_of(folder);
    if (cursor.kind == DescriptorKind::real) return System::list(folder, into);
    constexpr std::size_t record_bytes = 64;
    std::size_t filled = 0;
    for (; cursor.next < cursor.end && filled + record_bytes <= into.size(); ++cursor.next) {
      dirent64 entry{.d_ino = cursor.next, .d_reclen = record_bytes};
      if (cursor.kind == DescriptorKind::source) {
        entry.d_type = DT_DIR;
        fmt::format_to(entry.d_name, "n{:08}", cursor.next);
      } else {
        // Multiplying by an odd number shuffles the numbers without repeating any.
        fmt::format_to(entry.d_name, "img_{:016x}.jpg", cursor.next * 0x9E3779B97F4A7C15);
      }
      std::memcpy(&into[filled], &entry, record_bytes);
      filled += record_bytes;
    }
    return static_cast<long>(filled);
  }

 private:
  static constexpr std::uint64_t names_per_class = 100'000;

  enum class DescriptorKind : std::uint8_t { real, source, a_class };

  struct Cursor {
    DescriptorKind kind = DescriptorKind::real;
    std::uint64_t next = 0;
    std::uint64_t end = 0;
  };

  Cursor& cursor_of(int folder) { return cursors_.at(static_cast<std::size_t>(folder)); }

  std::uint64_t names_;
  std::array<Cursor, 4096> cursors_;  ///< By descriptor.
};

void plan(const Path& folder, std::uint64_t names, std::uint64_t memory_bytes) {
  make_folder(folder / "source");
  FakeTree tree(names);
  const SystemOverride swap(tree);
  const PackResult result = plan_parts({.sources = {folder / "source"},
                                        .output = folder / "output",
                                        .labels_from_dirs = true,
                                        .overwrite = true},
                                       1, {.memory_bytes = memory_bytes});
  fmt::print("samples {}\nshards {}\n", result.dataset.samples, result.dataset.shards.size());
  for (const auto& [step, seconds] : result.seconds_by_step) fmt::print("{} {}\n", step, seconds);
}

}  // namespace
}  // namespace shard

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: plan_names FOLDER NAMES MEMORY_BYTES");
  shard::plan(argv[1], std::stoull(argv[2]), std::stoull(argv[3]));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
