// Finds NVIDIA's libraries in its Python wheels or on the system.
#include "gpu/library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <sstream>

#include "base/message.h"

namespace shard::gpu {
namespace {

/// The Python package sets the variable to the folders of the package `nvidia` (see _tools.py).
/// Wheels for CUDA 13 share one folder in it, and those for CUDA 12 each have their own.
void* open_from_wheel(const std::string& file, std::string_view wheel) {
  const char* const variable = std::getenv("SHARDPACK_NVIDIA");
  std::istringstream folders(variable != nullptr ? variable : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    for (const std::string_view part : {std::string_view("cu13"), wheel}) {
      const std::string path = fmt::format("{}/{}/lib/{}", folder, part, file);
      if (void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return handle;
    }
  }
  return nullptr;
}

}  // namespace

Library::Library(std::string file, const char* symbol, std::string_view wheel)
    : file_(std::move(file)), handle_(RTLD_DEFAULT) {
  if (find(symbol) != nullptr) return;
  if (!wheel.empty()) handle_ = open_from_wheel(file_, wheel);
  if (handle_ == nullptr) handle_ = dlopen(file_.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ != nullptr) return;
  const std::string how =
      wheel.empty() ? "" : fmt::format(" (in Python, `pip install nvidia-{}`)", wheel);
  throw_usage_error("", message("{}. Install the library{}, or add its folder to LD_LIBRARY_PATH",
                                dlerror(), how));
}

void* Library::find(const char* name) const { return dlsym(handle_, name); }

void* Library::require(const char* name) const {
  require_usage(find(name) != nullptr,
                "{} does not have the function {}. Install a newer version of the library", file_,
                name);
  return find(name);
}

}  // namespace shard::gpu
