// A folder's object holds, for each file, its name, size, bytes and CRC32C, and then an empty name.
#include "writer/remote/folder_object.h"

#include <climits>
#include <utility>

#include "formats/common/crc32c.h"
#include "formats/common/text.h"

namespace shard {
namespace {

constexpr std::uint64_t copied_piece_bytes = 16 << 20;

std::uint32_t for_each_piece(const File& from, std::uint64_t offset, std::uint64_t bytes,
                             std::uint32_t crc,
                             const std::function<void(std::uint64_t at, Bytes)>& take) {
  const Buffer buffer(
      std::clamp<std::uint64_t>(bytes, 1, from.remote() != nullptr ? copied_piece_bytes : 1 << 20));
  for (std::uint64_t at = 0; at < bytes; at += buffer.size()) {
    const std::span piece = buffer.span().first(std::min<std::uint64_t>(buffer.size(), bytes - at));
    from.read_exactly(offset + at, piece);
    crc = crc32c(piece, crc);
    take(at, piece);
  }
  return crc;
}

/// Returns false if the object is damaged.
bool extract_files(const File& object, const Path& folder) try {
  for (std::uint64_t at = 0;;) {
    const std::string head = object.read_text(at, NAME_MAX + 16);
    ByteReader reader(head);
    const std::string name(reader.get_text());
    if (name.empty()) return at + sizeof(std::uint32_t) == object.size();
    const auto size = reader.get<std::uint64_t>();
    at += sizeof(std::uint32_t) + name.size() + sizeof size;
    if (!stays_in_folder(name) || name != base_name(name) || size > object.size() - at)
      return false;
    const File file = File::create(folder / name);
    const std::uint32_t crc =
        for_each_piece(object, at, size, crc32c(as_bytes(name)),
                       [&](std::uint64_t offset, Bytes piece) { file.write(offset, piece); });
    const std::string tail = object.read_text(at + size, sizeof crc);
    if (ByteReader(tail).get<std::uint32_t>() != crc) return false;
    at += size + sizeof crc;
  }
} catch (const FormatError&) {
  return false;
}

}  // namespace

std::uint32_t append_range(const File& from, std::uint64_t offset, std::uint64_t bytes,
                           ObjectWriter& to, std::uint32_t crc) {
  return for_each_piece(from, offset, bytes, crc,
                        [&](std::uint64_t, Bytes piece) { to.append(piece); });
}

void upload_folder(const Path& folder, const Url& object, const ObjectWriter::OnBegin& on_begin) {
  std::vector<std::string> names = list_folder(folder);
  std::erase_if(
      names, [&](const std::string& name) { return file_type(folder / name) != FileType::file; });
  std::uint64_t bytes = 0;
  for (const std::string& name : names) bytes += file_status(folder / name).stamp.size;
  ObjectWriter writer(object, bytes, on_begin);
  std::string frame;
  for (const std::string& name : names) {
    const File file = File::open(folder / name);
    put_text(frame, name);
    put(frame, file.size());
    writer.append(as_bytes(std::exchange(frame, {})));
    put(frame, append_range(file, 0, file.size(), writer, crc32c(as_bytes(name))));
  }
  put_text(frame, "");
  writer.append(as_bytes(frame));
  writer.store();
}

bool download_folder(const Url& object, const Path& folder) try {
  for (int attempt = 0; attempt < 2; ++attempt) {
    const std::optional<File> file = open_to_read_whole(object.path());
    if (!file) return false;
    make_folder(folder);
    if (extract_files(*file, folder)) return true;
    remove_tree(folder);
  }
  return make_folder(folder);
} catch (const StoreError& error) {
  remove_tree(folder);
  if (error.fault() != StoreFault::missing) throw;
  return false;
}

void put_upload(std::string& out, const Upload& upload) {
  put_text(out, upload.key);
  put_text(out, upload.id);
  put(out, static_cast<std::uint8_t>(upload.has_checksums));
  put(out, upload.size);
  put(out, upload.crc);
  put(out, std::uint64_t{upload.parts.size()});
  for (const auto& [etag, crc] : upload.parts) {
    put_text(out, etag);
    put(out, crc);
  }
}

Upload get_upload(ByteReader& reader) {
  Upload upload{std::string(reader.get_text()), std::string(reader.get_text()),
                reader.get<std::uint8_t>() != 0};
  upload.size = reader.get<std::uint64_t>();
  upload.crc = reader.get<std::uint32_t>();
  for (auto count = reader.get<std::uint64_t>(); count > 0; --count)
    upload.parts.push_back({std::string(reader.get_text()), reader.get<std::uint32_t>()});
  return upload;
}

}  // namespace shard
