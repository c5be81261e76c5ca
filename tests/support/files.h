// Temporary folders and file helpers for the C++ tests.
#pragma once

#include <shard/error.h>

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "io/file.h"

namespace shard::test {

/// A new folder, removed with all it holds.
class TempFolder {
 public:
  enum class Place : std::uint8_t { usual, memory };

  /// It lies under $TMPDIR, unless it is wanted in memory and /dev/shm is there.
  explicit TempFolder(Place place = Place::usual);
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const Path& path() const { return path_; }
  Path operator/(std::string_view name) const { return path_ / name; }

 private:
  Path path_;
};

/// Contents by relative path.
using Tree = std::map<std::string, std::string>;

/// Bytes that are never zero, so that damage to them cannot pass for padding.
std::string noise(std::size_t bytes, std::uint64_t seed);

/// `samples` pairs of `.bin` and `.txt` in three folders, of sizes around tar's block boundaries.
Tree make_tree(std::size_t samples, std::size_t max_bytes, std::uint64_t seed = 1);

void save(const Path& path, std::string_view content);
void save(const Path& folder, const Tree& tree);
std::string slurp(const Path& path);
Tree slurp_tree(const Path& folder);

/// One tar member as we write it, padded.
std::string tar_member(std::string_view name, std::string_view payload);

/// The Error that `call` throws, if any.
std::optional<Error> error_of(const std::function<void()>& call);

}  // namespace shard::test
