// Entry: one file or folder found in a source, with its kind and the location of its bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/record.h"
#include "formats/manifest/manifest.h"

namespace shard {

enum class EntryKind : std::uint8_t {
  file,
  folder,  ///< Reported for the top two levels only, which may name splits and classes.
  // These five are not input, so leaving them out loses no sample.
  junk,
  excluded,
  table,
  outside_layout,
  listed_folder,
  // These cannot be read.
  missing,  ///< A dangling link, or a file that vanished.
  forbidden,
  link_loop,
  special,      ///< A FIFO, socket or device.
  unsafe_path,  ///< A name that is too long, or points outside its archive.
};

constexpr bool is_input(EntryKind kind) {
  return kind < EntryKind::junk || kind > EntryKind::listed_folder;
}

/// Classifies a failure to stat or open a source file. Returns nothing for errors that are not the
/// file's fault, which must stop the job.
std::optional<EntryKind> entry_kind_for(int error_number);

/// The reason and message for a file that is left out because of its kind.
Skip skip_for(EntryKind kind);

/// Where a file's bytes are, if it is a member of an archive.
struct ContainerRange {
  /// A container number that means: the plan itself carries this member's content.
  static constexpr std::uint32_t in_plan = UINT32_MAX;

  std::uint32_t container = 0;  ///< Its number among the Containers. 0 for a loose file.
  std::uint64_t offset = 0;
  std::optional<std::uint32_t> zip_crc;  ///< Set if it has yet to be verified.
  std::optional<std::uint32_t> crc;      ///< CRC32C. Set for a member of a shard.

  [[nodiscard]] bool is_loose() const { return container == 0; }
};

SHARD_RECORD(ContainerRange, container, offset, zip_crc, crc);

struct Entry {
  std::string name;  ///< `path` in NFC, and as PairingRules rename it. Names are compared so.
  std::string path;  ///< Relative to its source, as the file system spells it.
  std::uint32_t source = 0;
  EntryKind kind = EntryKind::file;
  std::uint64_t size = 0;
  ContainerRange range;
  std::uint64_t modified = 0;  ///< As in FileStamp. A member has its archive's time.
};

/// The records sort by `name`, which is made from the path unless `paired_name` gives it.
std::string encode_entry(const Entry& entry, const std::string& paired_name = {});
Entry parse_entry(std::string_view record);

}  // namespace shard
