#include "formats/archive/gzip.h"

#include <zlib.h>

#include <memory>
#include <vector>

namespace shard::gzip {

void inflate(const std::function<Bytes()>& next, const std::function<void(Bytes)>& take) {
  constexpr int gzip_only = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, gzip_only) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  std::vector<std::byte> out(256 << 10);
  bool between_members = false;
  for (Bytes in = next(); !in.empty(); in = next()) {
    stream.next_in = const_cast<Bytef*>(reinterpret_cast<const Bytef*>(in.data()));
    stream.avail_in = static_cast<uInt>(in.size());
    do {
      if (between_members && all_zero(in.last(stream.avail_in))) break;  // a tape's padding
      stream.next_out = reinterpret_cast<Bytef*>(out.data());
      stream.avail_out = static_cast<uInt>(out.size());
      const int status = ::inflate(&stream, Z_NO_FLUSH);
      take(std::span(out).first(out.size() - stream.avail_out));
      if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
        throw FormatError(std::string("gzip: ") +
                          (stream.msg != nullptr ? stream.msg : zError(status)));
      }
      between_members = status == Z_STREAM_END;
      if (between_members) inflateReset(&stream);
    } while (stream.avail_in > 0 || stream.avail_out == 0);
  }
  if (!between_members) throw FormatError("it is cut inside its gzip stream");
}

}  // namespace shard::gzip
