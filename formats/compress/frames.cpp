// Compresses frames with zstd or zlib, and writes and parses zstd's seek table.
#include "formats/compress/frames.h"

#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>

namespace shard {
namespace {

using namespace std::string_literals;

constexpr std::uint32_t skippable_magic = 0x184D2A50;
constexpr std::uint32_t seek_table_magic = 0x184D2A5E;
constexpr std::uint32_t seek_footer_magic = 0x8F92EAB1;

std::size_t compress_with_zstd(int level, Bytes data, std::span<std::byte> into) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const std::size_t size =
      ZSTD_compress2(context.get(), into.data(), into.size(), data.data(), data.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // there is room, so nothing else can fail
  return size;
}

/// Deflate blocks that end on a whole byte, and are not the last.
std::size_t compress_with_zlib(int level, Bytes data, std::span<std::byte> into) {
  z_stream stream{};
  if (deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  stream.next_in = const_cast<Bytef*>(reinterpret_cast<const Bytef*>(data.data()));
  stream.avail_in = static_cast<uInt>(data.size());
  stream.next_out = reinterpret_cast<Bytef*>(into.data());
  stream.avail_out = static_cast<uInt>(into.size());
  deflate(&stream, Z_SYNC_FLUSH);
  deflateEnd(&stream);
  return into.size() - stream.avail_out;
}

std::string gzip_trailer(std::span<const Frame> frames) {
  uLong crc = 0;
  std::uint32_t size = 0;
  for (const Frame& frame : frames) {
    crc = crc32_combine(crc, frame.gzip_crc, frame.uncompressed_bytes);
    size += frame.uncompressed_bytes;
  }
  std::string out = "\x03\0"s;  // an empty last block
  put(out, static_cast<std::uint32_t>(crc));
  put(out, size);
  return out;
}

std::string seek_table(std::span<const Frame> frames) {
  std::string out;
  put(out, seek_table_magic);
  put(out, static_cast<std::uint32_t>((8 * frames.size()) + seek_footer_bytes));
  for (const Frame& frame : frames) {
    put(out, frame.stored_bytes);
    put(out, frame.uncompressed_bytes);
  }
  put(out, static_cast<std::uint32_t>(frames.size()));
  put<std::uint8_t>(out, 0);
  put(out, seek_footer_magic);
  return out;
}

std::size_t seek_entry_bytes(std::string_view footer) { return (footer[4] & 0x80) != 0 ? 12 : 8; }

}  // namespace

std::string file_header(Codec codec) {
  return codec == Codec::gzip ? "\x1f\x8b\x08\0\0\0\0\0\0\xff"s : "";
}

Frame compress_frame(Codec codec, int level, Bytes data, std::span<std::byte> into) {
  const auto size = static_cast<std::uint32_t>(data.size());
  if (codec == Codec::zstd) {
    return {static_cast<std::uint32_t>(compress_with_zstd(level, data, into)), size};
  }
  return {static_cast<std::uint32_t>(compress_with_zlib(level, data, into)), size,
          static_cast<std::uint32_t>(crc32(0, reinterpret_cast<const Bytef*>(data.data()), size))};
}

std::string file_trailer(Codec codec, std::span<const Frame> frames) {
  return codec == Codec::gzip ? gzip_trailer(frames) : seek_table(frames);
}

std::string uncompressed_frame(std::string_view data) {
  constexpr std::size_t block_bytes = 128 << 10;
  std::string out = "\x28\xb5\x2f\xfd\x80\x38";  // a size of four bytes; a window of one block
  put(out, static_cast<std::uint32_t>(data.size()));
  do {
    const std::string_view block = data.substr(0, block_bytes);
    data.remove_prefix(block.size());
    put(out, static_cast<std::uint32_t>((block.size() << 3) | (data.empty() ? 1U : 0U)));
    out.pop_back();  // a block's header has three bytes
    out += block;
  } while (!data.empty());
  return out;
}

std::string padding_frame(std::span<const Frame> frames) {
  std::uint64_t later = 0;
  std::uint64_t missing = 0;
  for (std::size_t i = frames.size(); i-- > 0; later += frames[i].stored_bytes) {
    if (i + 2 < frames.size() && frames[i].stored_bytes > later + missing) {
      missing = frames[i].stored_bytes - later;
    }
  }
  if (missing == 0) return {};
  std::string out;
  put(out, skippable_magic);
  put(out, static_cast<std::uint32_t>(missing));
  return out.append(missing, '\0');
}

std::uint64_t seek_table_bytes(std::string_view footer) {
  if (footer.size() != seek_footer_bytes || load<std::uint32_t>(&footer[5]) != seek_footer_magic)
    return 0;
  return 8 + (load<std::uint32_t>(footer.data()) * seek_entry_bytes(footer)) + seek_footer_bytes;
}

std::optional<std::vector<Frame>> parse_seek_table(std::string_view table,
                                                   std::uint64_t file_bytes) {
  if (table.size() < 8 + seek_footer_bytes) return std::nullopt;
  const std::string_view footer = table.substr(table.size() - seek_footer_bytes);
  if (seek_table_bytes(footer) != table.size()) return std::nullopt;
  std::vector<Frame> frames;
  std::uint64_t total = table.size();
  for (std::size_t at = 8; at < table.size() - footer.size(); at += seek_entry_bytes(footer)) {
    frames.push_back({load<std::uint32_t>(&table[at]), load<std::uint32_t>(&table[at + 4])});
    total += frames.back().stored_bytes;
  }
  return total == file_bytes ? std::optional(std::move(frames)) : std::nullopt;
}

std::string compressor_versions() {
  return fmt::format("zstd {}, zlib {}", ZSTD_versionString(), zlibVersion());
}

}  // namespace shard
