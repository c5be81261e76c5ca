// Compares our PNG decoder and inflater with libpng and zlib.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shard::test {

/// The RGBA pixels, if libpng decodes `file` with no error and no warning. It ignores the CRCs and
/// the metadata, which the product checks separately, and shares no code with the product.
std::optional<std::string> libpng_pixels(std::string_view file);

/// The output for a whole zlib stream with nothing after it, if it is at most `max_bytes` long.
std::optional<std::string> zlib_output(std::string_view stream, std::size_t max_bytes);
std::optional<std::string> inflater_output(std::string_view stream, std::size_t max_bytes);

/// Whether our validator accepts `file`, which need not be a PNG.
bool png_validator_accepts(std::string_view file);

/// Whether our validator and decoder agree, and if they accept `file`, whether libpng does too and
/// gives the same pixels, for the whole image and for a part. Large images are not decoded.
bool png_agrees_with_libpng(std::string_view file);

/// Corrects the Adler-32 at the end of the IDAT data, if zlib can inflate what comes before it.
std::string with_right_adler(std::string file);

/// The fuzz target: the above, for the input as it is and with its Adler-32 corrected.
bool png_accepts_no_more_than_libpng(std::string_view input);

}  // namespace shard::test
