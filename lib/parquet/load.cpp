// Finds the Parquet component and the Arrow libraries that it needs, and opens them with dlopen().
//
// A build folder has one component, libshard_arrow.so, which knows where its Arrow is. A Python
// package has one for each version of Arrow's ABI, such as libshard_arrow.so.2700 for Arrow 27.0,
// and takes Arrow from the pyarrow that the user has installed.
#include <dlfcn.h>
#include <fmt/format.h>

#include <charconv>
#include <cstdlib>

#include "base/component.h"
#include "parquet/component.h"

namespace shard::parquet {
namespace {

constexpr const char* file_name = "libshard_arrow.so";
constexpr const char* how_to_install =
    "If you built shardpack from source, run `./dev arrow` in the source folder. Otherwise use the "
    "tools from shardpack's Python wheel: pip install \"WHEEL_FILE[parquet]\"";

struct LoadedComponent {
  const Component* component = nullptr;
  std::string failure;
};

/// Libraries by the version of Arrow's ABI, which is 100 * major + minor.
using LibraryVersions = std::map<int, Path>;

/// The files in `folder` that are named `library`.NUMBER.
LibraryVersions find_versions(const Path& folder, std::string_view library) {
  LibraryVersions found;
  std::error_code unknown;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unknown)) {
    const std::string suffix = entry.path().extension();
    int version = 0;
    if (entry.path().stem() == library &&
        std::from_chars(suffix.data() + 1, suffix.data() + suffix.size(), version).ec ==
            std::errc()) {
      found[version] = entry.path();
    }
  }
  return found;
}

LoadedComponent open_parquet(const Path& path) {
  const OpenedComponent opened = open_component(path, entry_point_name, SHARD_PARQUET_BUILD);
  if (!opened.load_error.empty()) {
    return {.failure = fmt::format("Parquet support is not installed ({}). {}", opened.load_error,
                                   how_to_install)};
  }
  return {static_cast<const Component*>(opened.interface),
          fmt::format("the Parquet component {} is from another build of shardpack. {}",
                      path.native(), how_to_install)};
}

/// Opens the one of `components` that matches the Arrow libraries in the folder `pyarrow`.
LoadedComponent open_with_pyarrow(const LibraryVersions& components, const Path& pyarrow) {
  const int newest = components.rbegin()->first;
  const std::string wanted = fmt::format("\"pyarrow>={},<{}.{}\"", components.begin()->first / 100,
                                         newest / 100, (newest % 100) + 1);
  if (std::error_code unknown; !std::filesystem::exists(pyarrow, unknown))
    return {.failure = "Parquet needs pyarrow, which is not installed. Run: pip install " + wanted};

  const auto unusable = [&](const std::string& why) {
    return LoadedComponent{
        .failure = fmt::format("Parquet cannot use the pyarrow in {} because {}. Run: pip install "
                               "--force-reinstall {}",
                               pyarrow.native(), why, wanted)};
  };
  const LibraryVersions installed = find_versions(pyarrow, "libparquet.so");
  if (installed.empty())
    return unusable("that folder does not contain Arrow's libraries (conda's pyarrow never does)");
  const auto& [version, libparquet] = *installed.rbegin();
  if (!components.contains(version)) {
    return unusable(fmt::format("this build of shardpack does not support version {}.{}",
                                version / 100, version % 100));
  }
  // This also loads libarrow. The component names both without a folder, and gets these copies.
  if (dlopen(libparquet.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr)
    return unusable(fmt::format("a library failed to load ({})", dlerror()));
  return open_parquet(components.at(version));
}

/// The Python package sets the variable (see _tools.py). A tool that was started without Python
/// looks in the site-packages folder that it is installed in.
Path pyarrow_folder(const Path& component_folder) {
  const char* folder = std::getenv("SHARDPACK_PYARROW");
  return folder != nullptr ? folder : (component_folder / "../../pyarrow").lexically_normal();
}

LoadedComponent load() {
  for (const Path& place : component_folders()) {
    if (std::error_code unknown; std::filesystem::exists(place / file_name, unknown))
      return open_parquet(place / file_name);
    if (const LibraryVersions components = find_versions(place, file_name); !components.empty())
      return open_with_pyarrow(components, pyarrow_folder(place));
  }
  return open_parquet(file_name);  // wherever the system looks for libraries
}

void refuse_rows(const ReadableFile& file, ErrorKind kind, const std::string& why) {
  throw Error(kind, {file.name(), file.name().filename()}, why);
}

}  // namespace

const Component& component(const Path& needed_for) {
  static const LoadedComponent loaded = load();
  if (loaded.component != nullptr) return *loaded.component;
  throw Error(ErrorKind::usage, {.path = needed_for}, loaded.failure);
}

std::unique_ptr<ParquetReader> open_rows(const ReadableFile& file) {
  return component(file.name()).open(file, refuse_rows);
}

std::unique_ptr<RowReader> open_ipc_rows(const ReadableFile& file) {
  return component(file.name()).open_ipc(file, refuse_rows);
}

}  // namespace shard::parquet
