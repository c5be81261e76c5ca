// Library: a shared library that is loaded on demand, so that the tools start without it.
#pragma once

#include <string>

#include "base/message.h"

namespace shard::gpu {

/// It is never unloaded: NVIDIA's libraries leave threads and exit handlers behind.
class Library {
 public:
  /// Uses the copy that the process has already, if that defines `symbol`. Otherwise it looks in
  /// the Python wheel nvidia-`wheel`, if one is named, and then on the system. Throws Error.
  Library(std::string file, const char* symbol, std::string_view wheel = {});

  /// Null if this version does not have the function.
  [[nodiscard]] void* find(const char* name) const;
  /// Like find(), but throws Error if the function is missing.
  [[nodiscard]] void* require(const char* name) const;

 private:
  std::string file_;
  void* handle_;
};

}  // namespace shard::gpu

/// Declare a member that is named and typed as the vendor's header declares the function. A
/// member `library` must precede it.
#define SHARD_IMPORT(function)     \
  decltype(&::function) function = \
      reinterpret_cast<decltype(&::function)>(library.require(#function))
#define SHARD_IMPORT_IF_PRESENT(function) \
  decltype(&::function) function = reinterpret_cast<decltype(&::function)>(library.find(#function))
