#include "source/entry.h"

#include <cerrno>

#include "formats/common/bytes.h"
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
    case EntryKind::missing:
      return {.reason = "missing", .message = "it has vanished, or is a link to nothing"};
    case EntryKind::forbidden:
      return {.reason = "forbidden", .message = "permission to read it is denied"};
    case EntryKind::link_loop:
      return {.reason = "link_loop", .message = "it is a link that leads back to itself"};
    default:
      return {.reason = "special_file", .message = "it is not a regular file"};
  }
}

void put_entry(std::string& records, std::string_view path, std::uint32_t source, EntryKind kind,
               std::uint64_t size) {
  std::string record = to_nfc(path);
  const bool respelled = record != path;
  record += '\0';
  put_big_endian(record, source);
  put_text(record, respelled ? path : "");
  put(record, static_cast<std::uint8_t>(kind));
  put(record, size);
  put_text(records, record);
}

Entry parse_entry(std::string_view record) {
  const std::string_view name = record.substr(0, record.find('\0'));
  ByteReader reader(record.substr(name.size() + 1));
  Entry entry{.name = std::string(name)};
  entry.source = get_big_endian<std::uint32_t>(reader);
  const std::string_view spelling = reader.get_text();
  entry.path = spelling.empty() ? name : spelling;
  entry.kind = static_cast<EntryKind>(reader.get<std::uint8_t>());
  entry.size = reader.get<std::uint64_t>();
  return entry;
}

}  // namespace shard
