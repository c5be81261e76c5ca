#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/common/bytes.h"
#include "formats/manifest/skipped.h"

namespace shard {

enum class EntryKind : std::uint8_t {
  file,
  folder,  ///< Reported for the top two levels only, which may name splits and classes.
  // These four are no input, and cost no sample.
  junk,
  excluded,
  table,
  listed_folder,
  // These cannot be read.
  missing,  ///< A dangling link, or a file that vanished.
  forbidden,
  link_loop,
  special,      ///< A FIFO, socket or device.
  unsafe_path,  ///< A name that is too long, or leads out of its archive.
};

constexpr bool is_input(EntryKind kind) {
  return kind < EntryKind::junk || kind > EntryKind::listed_folder;
}

/// What a failure to examine or open a source file says about that file. Nothing for errors that
/// are the system's, and must stop the job.
std::optional<EntryKind> entry_kind_for(int error_number);

/// The reason and message for a file that is left out because of what it is.
Skip skip_for(EntryKind kind);

/// Where a file's bytes lie, if it is a member of an archive.
struct ContainerRange {
  /// In place of a container, for a member of a shard whose content the plan carries.
  static constexpr std::uint32_t in_plan = UINT32_MAX;

  std::uint32_t container = 0;  ///< Its number among the Containers. 0 for a loose file.
  std::uint64_t offset = 0;
  std::optional<std::uint32_t> zip_crc;  ///< If it has yet to be compared.
  std::optional<std::uint32_t> crc;      ///< CRC32C, which a member of a shard has instead.

  [[nodiscard]] bool is_loose() const { return container == 0; }
};

void put_container_range(std::string& record, const ContainerRange& place);
ContainerRange get_container_range(ByteReader& reader);

/// One name met in a source.
struct Entry {
  std::string name;  ///< `path` in NFC, the form in which names are compared.
  std::string path;  ///< Relative to its source, as the file system spells it.
  std::uint32_t source = 0;
  EntryKind kind = EntryKind::file;
  std::uint64_t size = 0;
  ContainerRange place;
  std::uint64_t modified = 0;  ///< As in FileStamp. For a member, that of its archive.
};

/// A record whose byte order is that of the path in NFC.
std::string encode_entry(const Entry& entry);
Entry parse_entry(std::string_view record);

}  // namespace shard
