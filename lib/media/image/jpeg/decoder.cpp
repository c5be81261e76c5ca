// The JPEG decoder: takes a fast path where one applies, and otherwise uses libjpeg.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/jpeg/baseline.h"
#include "formats/jpeg/progressive.h"
#include "formats/jpeg/seek_points.h"
#include "media/image/colour.h"
#include "media/image/jpeg/diagnose.h"
#include "media/image/jpeg/fast_paths.h"

namespace shard::image {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view profile_prefix = "ICC_PROFILE\0"sv;
/// A second image follows the first, as in stereo pairs and phones' gain maps.
constexpr std::string_view multi_picture_prefix = "MPF\0"sv;

class JpegDecoder final : public ImageDecoder {
 public:
  JpegDecoder(std::string_view file, std::uint64_t max_pixels)
      : ImageDecoder(max_pixels), file_(file), structure_(jpeg::parse_structure(file)) {
    require_known_process();
    if (structure_.coding == jpeg::Coding::none || structure_.scans.empty()) {
      if (!structure_.has_end_marker) throw BadImage(IssueCode::truncated);
      throw BadImage(IssueCode::corrupt, "the JPEG has no valid frame header, or no scan");
    }
    set_size({structure_.width, structure_.height});
    require_bounded_work();
    read_metadata();
    if (structure_.components.size() == 1) info.note(IssueCode::grayscale);
    if (structure_.components.size() == 4) info.note(IssueCode::cmyk);
  }

  /// With several scans, libjpeg holds every coefficient until the last.
  [[nodiscard]] std::uint64_t work_bytes() const override {
    const bool buffered = structure_.coding == jpeg::Coding::progressive ||
                          structure_.scans[0].components.size() < structure_.components.size();
    return buffered ? blocks() * DCTSIZE2 * sizeof(JCOEF) : 0;
  }

  void read(Raster* out) override {
    if (out == nullptr && (jpeg::is_certainly_decodable(structure_) ||
                           jpeg::is_certainly_decodable_progressive(structure_))) {
      check_decoded({file_, structure_}, info);
    } else {
      decode([&](JpegReader& reader) { read_rows(reader, out); });
    }
  }

  std::string read_seek_points() override {
    std::optional<std::string> points =
        jpeg::record_seek_points(structure_, jpeg::max_seek_points_bytes(file_.size()));
    if (!points) return ImageDecoder::read_seek_points();
    check_decoded({file_, structure_}, info);
    return std::move(*points);
  }

  [[nodiscard]] std::uint64_t planes_bytes(Size at_least) const override {
    const std::uint64_t factor = is_planar() ? dct_reduction(info.size, at_least) : 1;
    return ImageDecoder::planes_bytes(at_least) / (factor * factor);
  }

  Planes read_planes(Size luma, Size chroma, Rgba background) override {
    if (!is_planar()) return ImageDecoder::read_planes(luma, chroma, background);
    const std::array at_least{luma, chroma, chroma};
    return read_native_planes(std::span(at_least).first(structure_.components.size()));
  }

  Plane read_luma(Size at_least, Rgba background) override {
    if (!is_planar()) return ImageDecoder::read_luma(at_least, background);
    return std::move(read_native_planes({&at_least, 1})[0]);
  }

  [[nodiscard]] std::uint64_t rgb_bytes() const override {
    return info.has(IssueCode::cmyk) ? ImageDecoder::rgb_bytes() : 0;
  }

  void read_rgb(std::span<std::byte> rgb) override {
    if (info.has(IssueCode::cmyk)) {
      ImageDecoder::read_rgb(rgb);
    } else {
      decode([&](JpegReader& reader) { read_rgb_rows(reader, rgb); });
    }
  }

  DecodedCrop read_crop(const CropSpec& crop) override {
    std::optional<DecodedCrop> decoded;
    if (structure_.is_regular && structure_.is_complete && structure_.has_end_marker &&
        !info.has(IssueCode::cmyk) && !find_zeroed_data({file_, structure_})) {
      if (is_planar()) decoded = read_baseline_crop(structure_, crop);
      if (!decoded) decoded = read_jpeg_crop(file_, crop);
    }
    return decoded ? std::move(*decoded) : ImageDecoder::read_crop(crop);
  }

  std::optional<std::string> repair(Orientation rotation) override {
    if (info.has(IssueCode::cmyk) || has_bad_tail_) return std::nullopt;
    // EXIF and XMP both may state an orientation. libjpeg writes its own JFIF and Adobe segments.
    const bool drop_tags = !rotation.is_upright() || info.has(IssueCode::broken_exif);
    std::vector<jpeg::Segment> kept = structure_.metadata;
    std::erase_if(kept, [&](const jpeg::Segment& segment) {
      return segment.marker == jpeg::app0 || segment.marker == jpeg::app14 ||
             (segment.marker == jpeg::app1 && drop_tags) ||
             segment.payload.starts_with(multi_picture_prefix);
    });
    const std::string tag = std::string(exif_prefix) + encode_exif(info.orientation);
    if (drop_tags && rotation.tag != info.orientation.tag) kept.push_back({jpeg::app1, tag});
    return transcode_jpeg(file_, rotation, kept);
  }

 private:
  /// The approximate number of blocks in all components.
  [[nodiscard]] std::uint64_t blocks() const {
    unsigned all = 0;
    unsigned most = 1;
    for (const jpeg::FrameComponent& component : structure_.components) {
      all += component.horizontal * component.vertical;
      most = std::max(most, component.horizontal * component.vertical);
    }
    return divide_up(structure_.width, DCTSIZE) * divide_up(structure_.height, DCTSIZE) * all /
           most;
  }

  void require_known_process() const {
    // JPEG-LS stuffs its data otherwise, so its end marker cannot be found here.
    if (structure_.coding == jpeg::Coding::jpeg_ls) throw BadImage(IssueCode::unchecked, "JPEG-LS");
    if (structure_.scans.empty()) return;
    const bool is_unusual = structure_.coding == jpeg::Coding::unusual;
    if (!is_unusual && (structure_.height > 0 || !structure_.has_line_count)) return;
    if (!structure_.has_end_marker) throw BadImage(IssueCode::truncated);
    throw BadImage(IssueCode::unchecked,
                   is_unusual ? "a lossless, hierarchical or 12-bit JPEG"
                              : "a JPEG that stores its height at the end of the file");
  }

  void require_bounded_work() const {
    if (structure_.scans.size() > jpeg::max_scans) {
      throw BadImage(
          IssueCode::too_large,
          fmt::format(
              "the JPEG has more than {} scans, which no normal encoder writes. Remove the file",
              jpeg::max_scans));
    }
    // Each block takes a bit at least, so a false header cannot make us allocate.
    if (!structure_.arithmetic && blocks() / 16 > file_.size())
      throw BadImage(IssueCode::truncated);
  }

  [[nodiscard]] const jpeg::Segment* find(std::uint8_t marker, std::string_view prefix) const {
    const auto found = std::ranges::find_if(structure_.metadata, [&](const jpeg::Segment& segment) {
      return segment.marker == marker && segment.payload.starts_with(prefix);
    });
    return found == structure_.metadata.end() ? nullptr : &*found;
  }

  void read_metadata() {
    std::string exif;  // may continue in the next segment
    std::string_view xmp;
    for (const auto& [marker, payload] : structure_.metadata) {
      if (marker != jpeg::app1) continue;
      if (payload.starts_with("http://ns.adobe.com/xap/")) xmp = payload;
      if (payload.starts_with(exif_prefix)) exif += payload.substr(exif_prefix.size());
    }
    info.note_metadata(exif, xmp);
    if (find(jpeg::app2, multi_picture_prefix) == nullptr)
      info.note_trailing(structure_.trailing.size());
    // After its prefix, each piece of a profile has its number and their count.
    std::map<std::string_view, std::string_view> pieces;
    for (const auto& [marker, payload] : structure_.metadata) {
      const std::size_t start = profile_prefix.size() + 2;
      if (marker == jpeg::app2 && payload.starts_with(profile_prefix) && payload.size() > start) {
        pieces.emplace(payload.substr(0, start), payload.substr(start));
      }
    }
    for (const auto& [number, piece] : pieces) info.profile += piece;
  }

  [[nodiscard]] bool is_planar() const { return jpeg::is_grey_or_ycbcr(structure_); }

  /// Decodes one plane for each of `at_least`. The other components' codes are still validated.
  Planes read_native_planes(std::span<const Size> at_least) {
    if (std::optional<Planes> planes = read_baseline_planes(structure_, at_least)) {
      check_decoded({file_, structure_}, info);
      return std::move(*planes);
    }
    Planes planes;
    decode([&](JpegReader& reader) {
      for (auto i = static_cast<int>(at_least.size()); i < reader.jpeg.num_components; ++i)
        reader.jpeg.comp_info[i].component_needed = FALSE;
      planes = read_raw(reader, dct_reduction(info.size, at_least[0]));
    });
    return planes;
  }

  template <class Read>
  void decode(Read read_pixels) {
    JpegEvidence evidence{file_, structure_};
    try {
      JpegReader reader(file_, evidence.warnings);
      reader.guard([&] { jpeg_read_header(&reader.jpeg, TRUE); });
      read_pixels(reader);
      finish(reader);
    } catch (const BadImage& failure) {
      throw explain_failure(evidence, failure);
    }
    check_decoded(evidence, info);
  }

  /// Every pixel has been decoded, so a fault in the markers that follow loses none.
  void finish(JpegReader& reader) try {
    reader.guard([&] { jpeg_finish_decompress(&reader.jpeg); });
  } catch (const BadImage&) {
    if (find_zeroed_data({file_, structure_})) throw;
    has_bad_tail_ = true;
    info.note(IssueCode::suspect, "invalid markers follow the image data");
  }

  void read_rows(JpegReader& reader, Raster* out) const {
    jpeg_decompress_struct& jpeg = reader.jpeg;
    // At an eighth of the size, every code is still decoded.
    Raster scratch(out == nullptr ? Size{structure_.width, 1} : Size());
    jpeg.scale_denom = out == nullptr ? DCTSIZE : 1;
    jpeg.out_color_space = info.has(IssueCode::cmyk) ? JCS_CMYK : JCS_EXT_RGBA;
    reader.guard([&] {
      jpeg_start_decompress(&jpeg);
      while (jpeg.output_scanline < jpeg.output_height) {
        auto* row = reinterpret_cast<JSAMPROW>(out == nullptr ? scratch.row(0)
                                                              : out->row(jpeg.output_scanline));
        jpeg_read_scanlines(&jpeg, &row, 1);
      }
    });
    // Pillow and torchvision take all CMYK JPEGs for inverted, with or without Adobe's marker.
    if (out != nullptr && info.has(IssueCode::cmyk)) convert_cmyk(*out, true, info.profile);
  }

  static void read_rgb_rows(JpegReader& reader, std::span<std::byte> rgb) {
    jpeg_decompress_struct& jpeg = reader.jpeg;
    jpeg.out_color_space = JCS_RGB;
    reader.guard([&] { jpeg_start_decompress(&jpeg); });
    std::vector<JSAMPROW> rows(jpeg.output_height);
    for (std::size_t y = 0; y < rows.size(); ++y)
      rows[y] = reinterpret_cast<JSAMPROW>(&rgb[3 * y * jpeg.output_width]);
    reader.guard([&] {
      for (JDIMENSION y = 0; y < jpeg.output_height;)
        y += jpeg_read_scanlines(&jpeg, &rows[y], jpeg.output_height - y);
    });
  }

  static Planes read_raw(JpegReader& reader, unsigned factor) {
    jpeg_decompress_struct& jpeg = reader.jpeg;
    jpeg.scale_denom = factor;
    jpeg.raw_data_out = TRUE;
    reader.guard([&] { jpeg_start_decompress(&jpeg); });

    Planes planes;
    std::array<std::vector<JSAMPROW>, 3> rows;
    std::array<JSAMPARRAY, 3> strips{};
    for (std::size_t i = 0; i < static_cast<std::size_t>(jpeg.num_components); ++i) {
      const jpeg_component_info& component = jpeg.comp_info[i];
      const int side = scaled_block_side(component);
      const auto extent = [&](JDIMENSION pixels, int sampling, int most) {
        return static_cast<double>(pixels) * sampling * side / (most * DCTSIZE);
      };
      planes.emplace_back(
          extent(jpeg.image_width, component.h_samp_factor, jpeg.max_h_samp_factor),
          extent(jpeg.image_height, component.v_samp_factor, jpeg.max_v_samp_factor));
      rows.at(i).resize(static_cast<std::size_t>(component.v_samp_factor) *
                        static_cast<std::size_t>(side));
      strips.at(i) = rows[i].data();
    }
    for (std::size_t strip = 0; jpeg.output_scanline < jpeg.output_height; ++strip) {
      for (std::size_t i = 0; i < planes.size(); ++i) {
        const std::size_t last = round_up(planes[i].height(), Plane::alignment) - 1;
        for (std::size_t y = 0; y < rows[i].size(); ++y) {
          rows[i][y] = planes[i].row(std::min((strip * rows[i].size()) + y, last));
        }
      }
      reader.guard([&] { jpeg_read_raw_data(&jpeg, strips.data(), MAX_SAMP_FACTOR * DCTSIZE); });
    }
    return planes;
  }

  std::string_view file_;
  jpeg::Structure structure_;
  bool has_bad_tail_ = false;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_jpeg(std::string_view file, std::uint64_t max_pixels) {
  return std::make_unique<JpegDecoder>(file, max_pixels);
}

}  // namespace shard::image
