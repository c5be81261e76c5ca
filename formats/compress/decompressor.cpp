// The Decompressors over zlib, libzstd, liblzma and libbz2.
#include "formats/compress/decompressor.h"

#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

namespace shard {
namespace {

using Room = std::span<std::byte>;

/// zlib, liblzma and libbz2 name their cursors alike.
template <class Stream, class Call>
auto run_on(Stream& stream, Bytes& in, Room& out, Call call) {
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<std::byte*>(in.data()));
  stream.avail_in = static_cast<unsigned>(in.size());
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(out.data());
  stream.avail_out = static_cast<unsigned>(out.size());
  const auto status = call();
  in = in.last(stream.avail_in);
  out = out.last(stream.avail_out);
  return status;
}

class Gzip final : public Decompressor {
 public:
  Gzip() {
    constexpr int gzip_or_zlib = 32 + MAX_WBITS;
    if (inflateInit2(&stream_, gzip_or_zlib) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

 private:
  bool step(Bytes& in, Room& out) override {
    const int status = run_on(stream_, in, out, [&] { return inflate(&stream_, Z_NO_FLUSH); });
    if (status == Z_OK || status == Z_BUF_ERROR) return false;
    if (status == Z_STREAM_END) return inflateReset(&stream_) == Z_OK;
    throw FormatError(std::string("gzip: ") +
                      (stream_.msg != nullptr ? stream_.msg : zError(status)));
  }

  z_stream stream_{};
};

class Zstd final : public Decompressor {
 public:
  Zstd() : stream_(ZSTD_createDStream()) {
    if (stream_ == nullptr) throw std::bad_alloc();
  }
  ~Zstd() override { ZSTD_freeDStream(stream_); }

 private:
  bool step(Bytes& in, Room& out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t status = ZSTD_decompressStream(stream_, &to, &from);
    in = in.subspan(from.pos);
    out = out.subspan(to.pos);
    if (ZSTD_isError(status) != 0)
      throw FormatError(std::string("zstd: ") + ZSTD_getErrorName(status));
    return status == 0;
  }

  ZSTD_DStream* stream_;
};

class Xz final : public Decompressor {
 public:
  Xz() { begin(); }
  ~Xz() override { lzma_end(&stream_); }

 private:
  void begin() {
    constexpr std::uint64_t max_dictionary_bytes = 1 << 30;
    if (lzma_stream_decoder(&stream_, max_dictionary_bytes, 0) != LZMA_OK) throw std::bad_alloc();
  }

  bool step(Bytes& in, Room& out) override {
    const lzma_ret status = run_on(stream_, in, out, [&] { return lzma_code(&stream_, LZMA_RUN); });
    if (status == LZMA_OK || status == LZMA_BUF_ERROR) return false;
    if (status == LZMA_MEMLIMIT_ERROR) throw FormatError("xz: it asks for over 1 GiB of memory");
    if (status != LZMA_STREAM_END) throw FormatError("xz: the data is not valid");
    begin();
    return true;
  }

  lzma_stream stream_{};
};

class Bzip2 final : public Decompressor {
 public:
  Bzip2() { begin(); }
  ~Bzip2() override { BZ2_bzDecompressEnd(&stream_); }

 private:
  void begin() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }

  bool step(Bytes& in, Room& out) override {
    const int status = run_on(stream_, in, out, [&] { return BZ2_bzDecompress(&stream_); });
    if (status == BZ_OK) return false;
    if (status != BZ_STREAM_END) throw FormatError("bzip2: the data is not valid");
    BZ2_bzDecompressEnd(&stream_);
    begin();
    return true;
  }

  bz_stream stream_{};
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::make(Codec codec) {
  if (codec == Codec::gzip) return std::make_unique<Gzip>();
  if (codec == Codec::zstd) return std::make_unique<Zstd>();
  if (codec == Codec::xz) return std::make_unique<Xz>();
  return std::make_unique<Bzip2>();
}

void Decompressor::decompress(Bytes& in, std::span<std::byte>& out) {
  while (!out.empty()) {
    // Tapes and xz pad with zeros, and no stream begins with a zero.
    while (is_between_streams_ && !in.empty() && in.front() == std::byte{0}) in = in.subspan(1);
    if (is_between_streams_ && in.empty()) return;
    const std::size_t room = out.size();
    is_between_streams_ = false;
    is_between_streams_ = step(in, out);
    given_bytes_ += room - out.size();
    if (is_between_streams_) {
      verified_bytes_ = given_bytes_;
    } else if (in.empty()) {
      return;
    }
  }
}

}  // namespace shard
