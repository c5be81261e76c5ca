// Finds and opens components: the libraries of ours that are loaded on demand, because they need a
// large or optional dependency.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace shard {

/// Where components may be: beside this code, and in `lib` beside the tools' `bin`, which a Python
/// package has too. After these, try the bare file name, which the system searches for.
std::vector<std::filesystem::path> component_folders();

struct OpenedComponent {
  const void* interface = nullptr;  ///< Null if the file did not load, or is from another build.
  std::string load_error;           ///< Empty if the file loaded.
};

/// A component exports one function, `entry_point`. It takes `build`, a hash of the sources that
/// both sides must share, and returns its interface, or null if its own hash differs. The library
/// is never unloaded.
OpenedComponent open_component(const std::filesystem::path& path, const char* entry_point,
                               const char* build);
/// Opens the file of that name in the first of component_folders() that has it.
OpenedComponent open_installed_component(const std::filesystem::path& name, const char* entry_point,
                                         const char* build);

}  // namespace shard
