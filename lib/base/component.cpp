// Locates the running code with dladdr(), and opens components with dlopen().
#include "base/component.h"

#include <dlfcn.h>

#include "formats/common/text.h"

namespace shard {
namespace {

/// The program, library or Python module that contains this code.
std::filesystem::path own_file() {
  static const char own_address = 0;
  Dl_info info{};
  const bool is_known = dladdr(&own_address, &info) != 0 && info.dli_fname != nullptr;
  // For a program, dladdr() gives only the name that the user typed.
  const bool is_library =
      is_known && base_name(info.dli_fname).find(".so") != std::string_view::npos;
  std::error_code unknown;
  return std::filesystem::canonical(is_library ? info.dli_fname : "/proc/self/exe", unknown);
}

}  // namespace

std::vector<std::filesystem::path> component_folders() {
  const std::filesystem::path folder = own_file().parent_path();
  if (folder.empty()) return {};
  return {folder, folder / "../lib", folder / "bin/../lib"};
}

OpenedComponent open_component(const std::filesystem::path& path, const char* entry_point,
                               const char* build) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {.load_error = dlerror()};
  const auto enter = reinterpret_cast<const void* (*)(const char*)>(dlsym(library, entry_point));
  return {enter != nullptr ? enter(build) : nullptr};
}

OpenedComponent open_installed_component(const std::filesystem::path& name, const char* entry_point,
                                         const char* build) {
  for (const std::filesystem::path& folder : component_folders()) {
    if (std::error_code unknown; std::filesystem::exists(folder / name, unknown))
      return open_component(folder / name, entry_point, build);
  }
  return open_component(name, entry_point, build);
}

}  // namespace shard
