// Finds libshard_arrow.so, and opens it with dlopen().
#include <dlfcn.h>
#include <fmt/format.h>

#include "formats/common/text.h"
#include "parquet/component.h"

namespace shard::parquet {
namespace {

constexpr const char* file_name = "libshard_arrow.so";

struct LoadedComponent {
  const Component* component = nullptr;
  std::string failure;
};

/// The program, or the library or Python module, that holds this code.
Path own_file() {
  Dl_info info{};
  const bool is_known = dladdr(file_name, &info) != 0 && info.dli_fname != nullptr;
  // For a program, the name is only as it was typed.
  const bool is_library =
      is_known && base_name(info.dli_fname).find(".so") != std::string_view::npos;
  std::error_code unknown;
  return std::filesystem::canonical(is_library ? info.dli_fname : "/proc/self/exe", unknown);
}

/// Beside this code, or in `lib` beside the tools' `bin`, which a Python package holds too.
Path component_path() {
  const Path folder = own_file().parent_path();
  for (const Path& place : {folder, folder / "../lib", folder / "bin/../lib"}) {
    std::error_code unknown;
    if (!folder.empty() && std::filesystem::exists(place / file_name, unknown))
      return place / file_name;
  }
  return file_name;  // wherever the system looks
}

/// Never unloaded.
LoadedComponent load() {
  const Path path = component_path();
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return {.failure = fmt::format("Parquet needs the optional Apache Arrow component; add it by "
                                   "running `./dev arrow` in shardpack's source folder, and for an "
                                   "installed Python package, `pip install .` after it ({})",
                                   dlerror())};
  }
  using EntryPoint = const Component* (*)(const char*);
  const auto entry_point = reinterpret_cast<EntryPoint>(dlsym(library, entry_point_name));
  return {entry_point != nullptr ? entry_point(SHARD_PARQUET_BUILD) : nullptr,
          fmt::format("the Parquet component {} is from another build of shardpack; replace it by "
                      "running `./dev arrow` in the source folder of this build, and for an "
                      "installed Python package, `pip install .` after it",
                      path.native())};
}

}  // namespace

const Component& component(const Path& needed_for) {
  static const LoadedComponent loaded = load();
  if (loaded.component != nullptr) return *loaded.component;
  throw Error(ErrorKind::usage, {.path = needed_for}, loaded.failure);
}

std::unique_ptr<RowReader> open_rows(const ReadableFile& file) {
  const auto refuse = [](const ReadableFile& refused, ErrorKind kind, const std::string& why) {
    throw Error(kind, {refused.name(), refused.name().filename()}, why);
  };
  return component(file.name()).open(file, refuse);
}

}  // namespace shard::parquet
