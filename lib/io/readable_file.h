// ReadableFile: bytes that can be read at any offset, wherever they are stored.
#pragma once

#include <shard/error.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <span>

namespace shard {

using Path = std::filesystem::path;
class File;

/// Thread-safe. Every call may throw Error.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;

  [[nodiscard]] virtual const Path& name() const = 0;
  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// Returns the number of bytes read, which is short only at the end of the file.
  [[nodiscard]] virtual std::size_t read_some(std::uint64_t offset,
                                              std::span<std::byte> into) const = 0;
  /// For the I/O engines. Null unless this is a File, local or remote.
  [[nodiscard]] virtual const File* as_file() const { return nullptr; }
  /// For what needs a descriptor: direct I/O and cuFile. Null unless the file is local.
  [[nodiscard]] virtual const File* local() const { return nullptr; }
  /// Makes the next read of a range fetch it from the store again, because it was damaged.
  virtual void forget(std::uint64_t /*offset*/, std::uint64_t /*bytes*/) const {}

  /// Returns fewer than `bytes` only at the end of the file.
  [[nodiscard]] std::string read_text(std::uint64_t offset, std::size_t bytes) const {
    std::string text(bytes, '\0');
    text.resize(read_some(offset, std::as_writable_bytes(std::span(text))));
    return text;
  }
  /// Like local(), but throws a usage Error that names `needed_by` if the file is not local.
  [[nodiscard]] const File& require_local(std::string_view needed_by) const {
    if (const File* file = local()) return *file;
    throw Error(ErrorKind::usage, {.path = name()}, std::string(needed_by) + " needs a local file");
  }
};

using FileOpener = std::function<std::unique_ptr<ReadableFile>(const Path&)>;

}  // namespace shard
