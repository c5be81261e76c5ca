// The end of a zip: finds the central directory, whatever bytes precede or follow the zip.
#pragma once

#include <cstdint>
#include <string>

#include "formats/common/bytes.h"

namespace shard::zip {

/// The file is one part of a split zip.
class SplitZip : public FormatError {
 public:
  SplitZip() : FormatError("this file is one part of a split zip") {}
};

/// The file is several zips, one after the other.
class JoinedZips : public FormatError {
 public:
  explicit JoinedZips(std::uint64_t last_start)
      : FormatError("this file consists of several concatenated zips"), last_start_(last_start) {}
  [[nodiscard]] std::uint64_t last_start() const { return last_start_; }

 private:
  std::uint64_t last_start_;
};

struct ZipDirectory {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t offset = 0;  ///< In the file.
  /// To be added to the entries' offsets: the size of a prefix that was put before a finished zip.
  std::uint64_t shift = 0;
  /// The offsets are modulo 4 GiB, as macOS writes them in place of zip64.
  bool offsets_wrap = false;
  std::uint64_t trailing_bytes = 0;  ///< After the zip and its comment, unless they are all zeros.
};

/// Looks in the last 16 MiB. Throws FormatError.
ZipDirectory find_directory(const ReadAt& read, std::uint64_t file_bytes);

}  // namespace shard::zip
