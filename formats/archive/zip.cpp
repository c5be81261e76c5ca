// Parses a zip's end record and central directory, zip64 included.
#include "formats/archive/zip.h"

#include <isa-l/crc.h>

#include <algorithm>

#include "formats/common/text.h"

namespace shard::zip {
namespace {

using namespace std::string_view_literals;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;

constexpr std::string_view local_magic = "PK\3\4"sv;
constexpr std::string_view entry_magic = "PK\1\2"sv;
constexpr std::string_view end_magic = "PK\5\6"sv;
constexpr std::string_view end64_magic = "PK\6\6"sv;
constexpr std::string_view locator64_magic = "PK\6\7"sv;
constexpr std::size_t local_bytes = 30;
constexpr std::size_t entry_bytes = 46;
constexpr std::size_t end_bytes = 22;
constexpr std::size_t end64_bytes = 56;
constexpr std::size_t locator64_bytes = 20;
constexpr std::size_t max_text_bytes = 0xFFFF;
constexpr uint32_t see_zip64 = 0xFFFFFFFF;

constexpr uint16_t zip64_extra = 0x0001;
constexpr uint16_t unicode_path_extra = 0x7075;
constexpr uint16_t encrypted_flag = 1;
constexpr std::uint8_t made_on_unix = 3;

struct ZipDirectory {
  uint64_t entries = 0;
  uint64_t bytes = 0;
  uint64_t offset = 0;
};

template <class T>
T field(std::string_view record, std::size_t offset) {
  return load<T>(record.data() + offset);
}

ZipDirectory find_directory(const ReadAt& read, uint64_t zip_bytes) {
  const std::size_t most =
      std::min<uint64_t>(zip_bytes, locator64_bytes + end_bytes + max_text_bytes);
  const std::string tail = read(zip_bytes - most, most);
  const std::size_t at =
      tail.size() < end_bytes ? std::string::npos : tail.rfind(end_magic, tail.size() - end_bytes);
  if (at == std::string::npos)
    throw FormatError("it lacks the directory that ends a zip, so it is cut");
  const std::string_view end = std::string_view(tail).substr(at);
  if (at >= locator64_bytes && tail.compare(at - locator64_bytes, 4, locator64_magic) == 0) {
    const std::string end64 =
        read(std::min(field<uint64_t>(tail, at - locator64_bytes + 8), zip_bytes), end64_bytes);
    if (end64.size() < end64_bytes || !end64.starts_with(end64_magic)) {
      throw FormatError("the end of its directory is damaged");
    }
    return {field<uint64_t>(end64, 32), field<uint64_t>(end64, 40), field<uint64_t>(end64, 48)};
  }
  if (field<uint16_t>(end, 4) != 0) throw FormatError("it is one part of a split zip");
  return {field<uint16_t>(end, 10), field<uint32_t>(end, 12), field<uint32_t>(end, 16)};
}

ZipEntry parse_entry(ByteReader& reader) {
  const std::string_view fixed = reader.take(entry_bytes);
  if (!fixed.starts_with(entry_magic)) throw FormatError("its directory is damaged");
  ZipEntry entry{.name = std::string(reader.take(field<uint16_t>(fixed, 28))),
                 .header_offset = field<uint32_t>(fixed, 42),
                 .size = field<uint32_t>(fixed, 24),
                 .crc = field<uint32_t>(fixed, 16)};
  uint64_t stored_size = field<uint32_t>(fixed, 20);
  const uint32_t unix_type =
      field<std::uint8_t>(fixed, 5) == made_on_unix ? field<uint32_t>(fixed, 38) >> 28 : 0;
  entry.is_link = unix_type == 10;
  entry.is_verbatim = field<uint16_t>(fixed, 10) == 0 &&
                      (field<uint16_t>(fixed, 8) & encrypted_flag) == 0 &&
                      (unix_type == 0 || unix_type == (entry.is_folder() ? 4 : 8));

  // Some alignment tools pad the extra field with fewer than four bytes.
  for (std::string_view extra = reader.take(field<uint16_t>(fixed, 30)); extra.size() >= 4;) {
    const std::string_view data = extra.substr(4, field<uint16_t>(extra, 2));
    if (field<uint16_t>(extra, 0) == unicode_path_extra) entry.is_verbatim = false;
    if (field<uint16_t>(extra, 0) == zip64_extra) {
      ByteReader wide(data);
      for (uint64_t* number : {&entry.size, &stored_size, &entry.header_offset}) {
        if (*number == see_zip64) *number = wide.get<uint64_t>();
      }
    }
    extra.remove_prefix(4 + data.size());
  }
  reader.take(field<uint16_t>(fixed, 32));
  entry.is_verbatim = entry.is_verbatim && stored_size == entry.size;
  return entry;
}

}  // namespace

std::size_t ZipEntry::header_bytes() const { return local_bytes + name.size(); }

bool has_magic(std::string_view start) {
  return start.starts_with(local_magic) || start.starts_with(end_magic) ||
         start.starts_with("PK\7\10"sv);
}

void read_directory(const ReadAt& read, uint64_t zip_bytes,
                    const std::function<void(ZipEntry&)>& visit) {
  constexpr std::size_t longest_entry = entry_bytes + (3 * max_text_bytes);
  constexpr std::size_t chunk_bytes = 8 * longest_entry;
  const ZipDirectory directory = find_directory(read, zip_bytes);
  if (directory.offset > zip_bytes || directory.bytes > zip_bytes - directory.offset) {
    throw FormatError("its directory lies outside it");
  }
  uint64_t entries = 0;
  for (uint64_t done = 0; done < directory.bytes;) {
    const std::size_t wanted = std::min<uint64_t>(chunk_bytes, directory.bytes - done);
    const std::string chunk = read(directory.offset + done, wanted);
    if (chunk.size() < wanted) throw FormatError("it ends inside its directory");
    const std::size_t left_for_next = done + wanted == directory.bytes ? 0 : longest_entry;
    ByteReader reader(chunk);
    for (; reader.size() > left_for_next; ++entries) {
      ZipEntry entry = parse_entry(reader);
      visit(entry);
    }
    done += wanted - reader.size();
  }
  // Writers without zip64 let the count wrap.
  if (static_cast<uint16_t>(entries) != static_cast<uint16_t>(directory.entries) &&
      directory.entries != 0xFFFF) {
    throw FormatError("its directory does not have the entries that it claims");
  }
}

std::string with_slashes(std::string name) {
  if (name.find('/') != std::string::npos) return name;
  const bool is_unicode = is_utf8(name);
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '\\' && (is_unicode || i == 0 || is_ascii(name[i - 1]))) name[i] = '/';
  }
  return name;
}

std::optional<uint64_t> data_offset(const ZipEntry& entry, std::string_view local_header) {
  if (local_header.size() != entry.header_bytes() || !local_header.starts_with(local_magic) ||
      field<uint16_t>(local_header, 26) != entry.name.size() ||
      !local_header.ends_with(entry.name)) {
    return std::nullopt;
  }
  return entry.header_offset + local_header.size() + field<uint16_t>(local_header, 28);
}

uint32_t crc32(Bytes bytes, uint32_t before) {
  return crc32_gzip_refl(before, reinterpret_cast<const unsigned char*>(bytes.data()),
                         bytes.size());
}

}  // namespace shard::zip
