#pragma once

#include <string>

namespace shard::gpu {

/// A shared library that is loaded on demand, so that the tools start without it. It is never
/// unloaded: NVIDIA's libraries leave threads and exit handlers behind.
class Library {
 public:
  /// Takes the copy that the process has already, if it has the function `witness`. Throws Error.
  Library(std::string file, const char* witness);

  /// Null if this version lacks the function.
  [[nodiscard]] void* find(const char* name) const;
  /// Throws Error instead.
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
