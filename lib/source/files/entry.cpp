#include "source/files/entry.h"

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
    case EntryKind::junk:
      return {.reason = "litter", .message = "a desktop or a tool left it behind"};
    case EntryKind::excluded:
      return {.reason = "excluded", .message = "--include, --exclude or --strip rules it out"};
    case EntryKind::table:
      return {.reason = "table", .message = "it is read as a table or a list, and not as a sample"};
    case EntryKind::listed_folder:
      return {.reason = "excluded", .message = "it is a folder, and --files-from enters none"};
    case EntryKind::unsafe_path:
      return {.reason = "unsafe_path",
              .message = "its name leads out of its archive, or is past the limit of 4,095 bytes"};
    case EntryKind::missing:
      return {.reason = "missing", .message = "it has vanished, or is a link to no file"};
    case EntryKind::forbidden:
      return {.reason = "forbidden", .message = "permission to read it is denied"};
    case EntryKind::link_loop:
      return {.reason = "link_loop",
              .message = "it is a link that leads back to itself, or through more than 40 others"};
    default:
      return {.reason = "special_file", .message = "it is not a regular file"};
  }
}

void put_container_range(std::string& record, const ContainerRange& place) {
  put(record, place.container);
  if (place.is_loose()) return;
  put(record, place.offset);
  put<std::uint8_t>(record, place.zip_crc ? 1 : place.crc ? 2 : 0);
  if (const auto crc = place.zip_crc ? place.zip_crc : place.crc) put(record, *crc);
}

ContainerRange get_container_range(ByteReader& reader) {
  ContainerRange place{reader.get<std::uint32_t>()};
  if (place.is_loose()) return place;
  place.offset = reader.get<std::uint64_t>();
  if (const auto kind = reader.get<std::uint8_t>(); kind != 0)
    (kind == 1 ? place.zip_crc : place.crc) = reader.get<std::uint32_t>();
  return place;
}

std::string encode_entry(const Entry& entry) {
  std::string record = to_nfc(entry.path);
  const bool respelled = record != entry.path;
  record.reserve(record.size() + 64);
  record += '\0';
  put_big_endian(record, entry.source);
  put_text(record, respelled ? std::string_view(entry.path) : "");
  put(record, static_cast<std::uint8_t>(entry.kind));
  put(record, entry.size);
  put_container_range(record, entry.place);
  put(record, entry.modified);
  return record;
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
  entry.place = get_container_range(reader);
  entry.modified = reader.get<std::uint64_t>();
  return entry;
}

}  // namespace shard
