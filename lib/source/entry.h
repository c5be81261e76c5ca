#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/manifest/skipped.h"

namespace shard {

enum class EntryKind : std::uint8_t {
  file,
  folder,  ///< Reported for the top two levels only, which may name splits and classes.
  litter,
  missing,  ///< A dangling link, or a file that vanished.
  forbidden,
  link_loop,
  special,  ///< A FIFO, socket or device.
};

/// What a failure to examine or open a source file says about that file. Nothing for errors that
/// are the system's, and must stop the job.
std::optional<EntryKind> entry_kind_for(int error_number);

/// The reason and message for a file that cannot be read because of what it is.
Skip skip_for(EntryKind kind);

/// One name met in a source.
struct Entry {
  std::string name;  ///< `path` in NFC, the form in which names are compared.
  std::string path;  ///< Relative to its source, as the file system spells it.
  std::uint32_t source = 0;
  EntryKind kind = EntryKind::file;
  std::uint64_t size = 0;
};

/// Appends a record, by put_text(), whose byte order is that of `name`.
void put_entry(std::string& records, std::string_view path, std::uint32_t source, EntryKind kind,
               std::uint64_t size);
Entry parse_entry(std::string_view record);

}  // namespace shard
