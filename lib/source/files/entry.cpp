// Explains why an entry is skipped, and encodes entries for sorting.
#include "source/files/entry.h"

#include <cerrno>

#include "formats/common/text.h"

namespace shard {

std::optional<EntryKind> entry_kind_for(int error_number) {
  switch (error_number) {
    case ENOENT:
    case ENOTDIR:
      return EntryKind::missing;
    case EACCES:
    case EPERM:
      return EntryKind::forbidden;
    case ELOOP:
      return EntryKind::link_loop;
    case EISDIR:
    case ESPIPE:
      return EntryKind::special;
    default:
      return std::nullopt;
  }
}

Skip skip_for(EntryKind kind) {
  switch (kind) {
    case EntryKind::junk:
      return {
          .reason = "litter",
          .message = "this is a junk file or folder that an operating system or a tool created"};
    case EntryKind::excluded:
      return {.reason = "excluded",
              .message = "this path is excluded by --include, --exclude or --strip"};
    case EntryKind::table:
      return {.reason = "table",
              .message = "this file is read as a table or a list, not as a sample"};
    case EntryKind::outside_layout:
      return {.reason = "excluded", .message = "--layout has no place for this file"};
    case EntryKind::listed_folder:
      return {.reason = "excluded",
              .message = "this is a folder, and --files-from does not look inside folders"};
    case EntryKind::unsafe_path:
      return {
          .reason = "unsafe_path",
          .message =
              "this path points outside its archive, or is longer than the limit of 4,095 bytes"};
    case EntryKind::missing:
      return {.reason = "missing",
              .message = "this file does not exist, or is a broken symbolic link"};
    case EntryKind::forbidden:
      return {.reason = "forbidden", .message = "permission to read this file was denied"};
    case EntryKind::link_loop:
      return {
          .reason = "link_loop",
          .message = "this symbolic link forms a loop, or goes through more than 40 other links"};
    default:
      return {.reason = "special_file",
              .message = "this is not a regular file (it may be a pipe, a socket or a device)"};
  }
}

std::string encode_entry(const Entry& entry, const std::string& paired_name) {
  const std::string name = paired_name.empty() ? to_nfc(entry.path) : paired_name;
  const std::string_view spelling = name == entry.path ? std::string_view() : entry.path;
  std::string record;
  record.reserve(name.size() + 64);
  append_record(record, SortKey{name}, entry.source, spelling, entry.kind, entry.size, entry.range,
                entry.modified);
  return record;
}

Entry parse_entry(std::string_view record) {
  Entry entry;
  from_record(record, SortKey{entry.name}, entry.source, entry.path, entry.kind, entry.size,
              entry.range, entry.modified);
  if (entry.path.empty()) entry.path = entry.name;
  return entry;
}

}  // namespace shard
