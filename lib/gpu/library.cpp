#include "gpu/library.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <shard/error.h>

namespace shard::gpu {

Library::Library(std::string file, const char* witness)
    : file_(std::move(file)), handle_(RTLD_DEFAULT) {
  if (find(witness) != nullptr) return;
  handle_ = dlopen(file_.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) {
    throw Error(ErrorKind::usage, {},
                fmt::format("{}; install it, or add its folder to LD_LIBRARY_PATH", dlerror()));
  }
}

void* Library::find(const char* name) const { return dlsym(handle_, name); }

void* Library::require(const char* name) const {
  if (void* function = find(name)) return function;
  throw Error(ErrorKind::usage, {}, fmt::format("{} lacks {}; install a newer one", file_, name));
}

}  // namespace shard::gpu
