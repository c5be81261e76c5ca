// Finds libshard_arrow.so, and opens it with dlopen().
#include <dlfcn.h>
#include <fmt/format.h>

#include "io/file.h"
#include "parquet/component.h"

namespace shard::parquet {
namespace {

constexpr const char* file_name = "libshard_arrow.so";

struct LoadedComponent {
  const Component* component = nullptr;
  std::string failure;
};

/// From `lib` beside the program's folder, or else from where the system looks. Never unloaded.
LoadedComponent load() {
  std::error_code unknown;
  const Path program = std::filesystem::read_symlink("/proc/self/exe", unknown);
  const Path own = program.parent_path().parent_path() / "lib" / file_name;
  const bool is_own = !unknown && std::filesystem::exists(own, unknown);
  void* library = dlopen(is_own ? own.c_str() : file_name, RTLD_NOW | RTLD_LOCAL);
  void* entry_point = library != nullptr ? dlsym(library, entry_point_name) : nullptr;
  if (entry_point == nullptr) return {.failure = dlerror()};
  return {reinterpret_cast<const Component* (*)()>(entry_point)()};
}

}  // namespace

const Component& component(const Path& needed_for) {
  static const LoadedComponent loaded = load();
  if (loaded.component != nullptr) return *loaded.component;
  throw Error(ErrorKind::usage, {.path = needed_for},
              fmt::format("Parquet needs the optional Apache Arrow component; add it by running "
                          "`./dev arrow` in shardpack's source folder ({})",
                          loaded.failure));
}

std::unique_ptr<RowReader> open_rows(const ReadableFile& file) {
  return component(file.name()).open(file.require_local("Parquet").descriptor());
}

}  // namespace shard::parquet
