// Times each hand-written part of a codec against the library call that it replaces, on one thread.
// Usage: codecs baseline|progressive|png FILE... Both sides take each file in turn, and their
// outputs must agree. Prints the part, the library and the CPU seconds of each, separated by tabs.
#include <fmt/format.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>

#include "base/rng.h"
#include "formats/jpeg/baseline.h"
#include "formats/jpeg/progressive.h"
#include "formats/png/chunks.h"
#include "formats/png/decode.h"
#include "formats/png/inflater.h"
#include "libjpeg_peer.h"
#include "media/image/codecs/png_rows.h"
#include "media/image/crop.h"
#include "media/image/decoder.h"
#include "media/image/image_processor.h"
#include "media/image/jpeg/fast_paths.h"

namespace shard::bench {
namespace {

using image::Box;
using image::Size;

/// The CPU time of a part and of its library, over all files.
class Comparison {
 public:
  Comparison(std::string_view part, std::string_view library) : part_(part), library_(library) {}

  /// The second side finds the file in the CPU's cache, so the order alternates.
  template <class Ours, class Library>
  void time(Ours ours, Library library) {
    const bool we_begin = ++files_ % 2 == 0;
    if (we_begin) seconds_ += seconds_of(ours);
    library_seconds_ += seconds_of(library);
    if (!we_begin) seconds_ += seconds_of(ours);
  }

  void require(bool outputs_agree) const {
    if (outputs_agree) return;
    throw std::runtime_error(
        fmt::format("the {} and {} disagree on file {}", part_, library_, files_));
  }

  void print() const {
    if (files_ > 0) fmt::print("{}\t{}\t{}\t{}\n", part_, library_, seconds_, library_seconds_);
  }

 private:
  static double thread_seconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + (static_cast<double>(now.tv_nsec) * 1e-9);
  }

  template <class Work>
  static double seconds_of(Work& work) {
    const double start = thread_seconds();
    work();
    return thread_seconds() - start;
  }

  std::string_view part_;
  std::string_view library_;
  std::size_t files_ = 0;
  double seconds_ = 0;
  double library_seconds_ = 0;
};

using Files = std::vector<std::string>;

Size size_of(std::string_view file) {
  const jpeg::Structure structure = jpeg::parse_structure(file);
  return {structure.width, structure.height};
}

template <class Sample>
std::size_t total_error(const Sample* ours, const Sample* theirs, std::size_t count) {
  std::size_t error = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const int difference = static_cast<int>(ours[i]) - static_cast<int>(theirs[i]);
    error += static_cast<std::size_t>(std::abs(difference));
  }
  return error;
}

void time_jpeg_validator(const Files& files, bool (*validate)(const jpeg::Structure&)) {
  Comparison comparison("validator", "libjpeg at 1/8 scale");
  LibjpegPeer libjpeg;
  for (const std::string& file : files) {
    bool we_accept = false;
    bool it_accepts = false;
    comparison.time([&] { we_accept = validate(jpeg::parse_structure(file)); },
                    [&] { it_accepts = libjpeg.validate(file); });
    comparison.require(we_accept && it_accepts);
  }
  comparison.print();
}

/// The planes that `pack --resize 256` asks for.
void time_jpeg_planes(const Files& files) {
  Comparison comparison("plane decoder", "libjpeg's raw data");
  LibjpegPeer libjpeg;
  ImageOptions options;
  options.resize = 256;
  for (const std::string& file : files) {
    const Size luma = image::fit(size_of(file), options);
    const Size chroma{(luma.width + 1) / 2, (luma.height + 1) / 2};
    const unsigned reduction = image::dct_reduction(size_of(file), luma);
    image::Planes planes;
    comparison.time(
        [&] {
          planes = image::open_image(file, options.max_pixels)->read_planes(luma, chroma, {});
        },
        [&] { libjpeg.read_planes(file, reduction); });
    const image::Plane& ours = planes[0];
    std::size_t error = 0;
    for (std::size_t y = 0; y < ours.height(); ++y)
      error += total_error(ours.row(y), libjpeg.row(y), ours.width());
    comparison.require(error <= ours.width() * ours.height());
  }
  comparison.print();
}

/// With the areas and shapes of torchvision's RandomResizedCrop.
Box random_box(Size size, Rng& rng) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = static_cast<double>(size.pixels()) * rng.between(0.08, 1);
    const double ratio = std::exp(rng.between(std::log(0.75), -std::log(0.75)));
    const double width = std::ceil(std::sqrt(area * ratio));
    const double height = std::ceil(std::sqrt(area / ratio));
    if (width > size.width || height > size.height) continue;
    return {std::floor(rng.between(0, size.width - width)),
            std::floor(rng.between(0, size.height - height)), width, height};
  }
  return {0, 0, static_cast<double>(size.shorter()), static_cast<double>(size.shorter())};
}

/// Both sides end with our scaler, as libjpeg has none.
void time_jpeg_crops(const Files& files) {
  constexpr Size output{224, 224};
  Comparison comparison("crop decoder", "libjpeg's crop and skip");
  std::vector<std::byte> ours(3 * output.pixels());
  std::vector<std::byte> theirs(ours.size());
  const auto scale = [&](const std::optional<image::DecodedCrop>& decoded,
                         std::span<std::byte> rgb) {
    if (!decoded) throw std::runtime_error("a crop could not be decoded");
    image::scale_to_rgb(*decoded, output, false, rgb);
  };
  Rng rng{1};
  for (const std::string& file : files) {
    const image::CropSpec crop{random_box(size_of(file), rng), output};
    comparison.time(
        [&] { scale(image::read_baseline_crop(jpeg::parse_structure(file), crop), ours); },
        [&] { scale(image::read_jpeg_crop(file, crop), theirs); });
    // Chroma is interpolated once by us, and twice after libjpeg.
    comparison.require(total_error(ours.data(), theirs.data(), ours.size()) <= 4 * ours.size());
  }
  comparison.print();
}

png::Layout layout_of(std::string_view file) {
  const std::optional<png::Layout> layout = png::parse_layout(file);
  if (!layout) throw std::runtime_error("a PNG file is not well-formed");
  return *layout;
}

void time_png_validator(const Files& files) {
  Comparison comparison("validator", "libpng");
  for (const std::string& file : files) {
    bool we_accept = false;
    comparison.time([&] { we_accept = png::validate(layout_of(file)); },
                    [&] { image::read_png_rgba(file, nullptr); });
    comparison.require(we_accept);
  }
  comparison.print();
}

void time_png_decoder(const Files& files) {
  Comparison comparison("decoder", "libpng");
  for (const std::string& file : files) {
    const Size size{layout_of(file).width, layout_of(file).height};
    image::Raster ours(size);
    image::Raster theirs(size);
    const png::RowTarget target{[&](std::size_t y) { return ours.row(y)->data(); }};
    bool we_accept = false;
    comparison.time(
        [&] { we_accept = png::decode(layout_of(file), {0, 0, size.width, size.height}, target); },
        [&] { image::read_png_rgba(file, &theirs); });
    comparison.require(we_accept && ours.pixels == theirs.pixels);
  }
  comparison.print();
}

/// Returns the size of the output, or 0 after an error.
std::size_t inflate_with_isal(std::string& stream, inflate_state& state,
                              std::vector<std::uint8_t>& buffer) {
  isal_inflate_init(&state);
  state.crc_flag = ISAL_ZLIB;
  state.next_in = reinterpret_cast<std::uint8_t*>(stream.data());
  state.avail_in = static_cast<std::uint32_t>(stream.size());
  state.next_out = buffer.data();
  state.avail_out = static_cast<std::uint32_t>(buffer.size());
  return isal_inflate_stateless(&state) == ISAL_DECOMP_OK ? state.total_out : 0;
}

/// Both sides verify the Adler-32. ISA-L gets the chunks' data joined already.
void time_png_inflater(const Files& files) {
  Comparison comparison("inflater", "ISA-L");
  const auto state = std::make_unique<inflate_state>();
  for (const std::string& file : files) {
    const png::Layout layout = layout_of(file);
    std::string stream;
    for (std::string_view rest = layout.data_chunks; !rest.empty();)
      stream += take_png_chunk(rest).value_or(PngChunk()).data;
    std::vector<std::uint8_t> buffer((1 + layout.row_bytes(layout.width)) * layout.height);
    std::size_t our_bytes = 0;
    std::size_t its_bytes = 0;
    const auto inflate = [&] {
      png::Inflater inflater(layout.data_chunks);
      while (const std::size_t bytes = inflater.next().size()) our_bytes += bytes;
    };
    comparison.time(inflate, [&] { its_bytes = inflate_with_isal(stream, *state, buffer); });
    comparison.require(our_bytes == buffer.size() && its_bytes == buffer.size());
  }
  comparison.print();
}

Files load(std::span<char*> paths) {
  Files files;
  for (const char* path : paths) {
    std::string& file = files.emplace_back(std::filesystem::file_size(path), '\0');
    std::ifstream(path, std::ios::binary).read(file.data(), std::ssize(file));
  }
  return files;
}

bool time_parts(std::string_view kind, Files files) {
  if (kind == "baseline") {
    // These are the user's own photographs, and some may be of another kind.
    std::erase_if(files, [](const std::string& file) {
      return !jpeg::is_certainly_decodable(jpeg::parse_structure(file));
    });
    time_jpeg_validator(files, jpeg::is_certainly_decodable);
    time_jpeg_planes(files);
    time_jpeg_crops(files);
  } else if (kind == "progressive") {
    time_jpeg_validator(files, jpeg::is_certainly_decodable_progressive);
  } else if (kind == "png") {
    time_png_validator(files);
    time_png_decoder(files);
    time_png_inflater(files);
  } else {
    return false;
  }
  return true;
}

}  // namespace
}  // namespace shard::bench

int main(int argc, char** argv) try {
  using namespace shard::bench;
  return argc > 2 && time_parts(argv[1], load({argv + 2, argv + argc})) ? 0 : 2;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
