// JpegReader and JpegWriter: own libjpeg's objects, and throw its errors as exceptions.
// They use the API that 2.1 and 3.x share, since TurboJPEG's does not distinguish warnings.
#pragma once

#include <csetjmp>
#include <cstdio>
// jpeglib.h needs FILE declared before it.
#include <jpeglib.h>

#include <array>
#include <string>
#include <vector>

#include "media/image/encoders.h"

namespace shard::image {

/// The warnings that libjpeg gave while reading a file.
struct JpegWarnings {
  struct Skipped {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  bool file_ended = false;
  bool data_ran_short = false;
  std::string odd_header;
  std::vector<Skipped> skipped;  ///< The first few ranges skipped to reach a marker.
};

class JpegSession {
 public:
  JpegSession(const JpegSession&) = delete;
  JpegSession& operator=(const JpegSession&) = delete;

  /// Makes libjpeg calls, and throws BadImage if one fails. `calls` is left by longjmp(), so it
  /// must create nothing that has a destructor.
  template <class Calls>
  void guard(Calls calls) {
    if (setjmp(escape_) != 0) fail();
    calls();
  }

 protected:
  JpegSession();
  ~JpegSession() = default;

  [[noreturn]] static void give_up(j_common_ptr jpeg);

  jpeg_error_mgr errors_{};

 private:
  [[noreturn]] void fail() const;

  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

/// Fails at the first sign of lost pixels. `file` and `warnings` must outlive the reader.
class JpegReader : public JpegSession {
 public:
  JpegReader(std::string_view file, JpegWarnings& warnings);
  ~JpegReader() { jpeg_destroy_decompress(&jpeg); }

  jpeg_decompress_struct jpeg{};

 private:
  static void on_message(j_common_ptr common, int level);
  bool is_tolerable(int code);

  std::string_view file_;
  JpegWarnings& warnings_;
};

class JpegWriter : public JpegSession {
 public:
  JpegWriter();
  ~JpegWriter() { jpeg_destroy_compress(&jpeg); }

  /// These three need no guard().
  void write_marker(int marker, std::string_view payload);
  void write_tags(const ImageTags& tags);
  std::string finish();

  jpeg_compress_struct jpeg{};

 private:
  static boolean grow(j_compress_ptr compress);

  jpeg_destination_mgr destination_{};
  std::string out_;
};

/// The side of a block after scaling in the DCT, by its name in either version of the API.
inline int scaled_block_side(const jpeg_component_info& component) {
#if JPEG_LIB_VERSION >= 70
  return component.DCT_v_scaled_size;
#else
  return component.DCT_scaled_size;
#endif
}

}  // namespace shard::image
