// The WebP decoder and lossless encoder, on libwebp.
#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include "base/owned.h"
#include "media/image/colour.h"
#include "media/image/decoder.h"
#include "media/image/encoders.h"

namespace shard::image {
namespace {

constexpr std::size_t riff_header_bytes = 8;
/// A disk sector. Coded data has no such run unless the image is vast and flat.
constexpr std::size_t min_suspect_webp_zeros = 512;

WebPData data_of(std::string_view bytes) { return {unsigned_data(bytes), bytes.size()}; }

std::string_view view_of(const WebPData& data) {
  return {reinterpret_cast<const char*>(data.bytes), data.size};
}

class WebpDecoder final : public ImageDecoder {
 public:
  WebpDecoder(std::string_view file, std::uint64_t max_pixels)
      : ImageDecoder(max_pixels), data_(data_of(file)) {
    const std::size_t stated = riff_header_bytes + load<std::uint32_t>(&file[4]);
    if (stated > file.size()) throw BadImage(IssueCode::truncated);
    info.note_trailing(file.size() - stated);
    const Owned<WebPDemuxer, WebPDemuxDelete> parts(WebPDemux(&data_));
    if (!parts) throw BadImage(IssueCode::corrupt, "its chunks are malformed");

    const auto feature = [&](WebPFormatFeature which) { return WebPDemuxGetI(parts.get(), which); };
    set_size({feature(WEBP_FF_CANVAS_WIDTH), feature(WEBP_FF_CANVAS_HEIGHT)});
    for (std::uint32_t frame = 1; frame < feature(WEBP_FF_FRAME_COUNT); ++frame)
      count_pixels(info.size);
    if ((feature(WEBP_FF_FORMAT_FLAGS) & ANIMATION_FLAG) != 0) info.note(IssueCode::animated);
    take_metadata(*parts);
    take_first_frame(*parts);
  }

  /// Two canvases, and a frame in the lossless decoder.
  [[nodiscard]] std::uint64_t work_bytes() const override {
    return 3 * sizeof(Rgba) * info.size.pixels();
  }

  void read(Raster* out) override {
    const Owned<WebPAnimDecoder, WebPAnimDecoderDelete> frames(WebPAnimDecoderNew(&data_, nullptr));
    do {
      std::uint8_t* canvas = nullptr;
      int time = 0;
      if (!frames || WebPAnimDecoderGetNext(frames.get(), &canvas, &time) == 0) {
        throw BadImage(IssueCode::corrupt, "libwebp rejects its picture data");
      }
      if (out != nullptr) std::memcpy(out->row(0), canvas, out->pixels.size() * sizeof(Rgba));
      out = nullptr;
    } while (WebPAnimDecoderHasMoreFrames(frames.get()) != 0);
  }

 private:
  void take_metadata(const WebPDemuxer& parts) {
    WebPChunkIterator chunk{};
    if (WebPDemuxGetChunk(&parts, "EXIF", 1, &chunk) != 0) info.note_exif(view_of(chunk.chunk));
    if (WebPDemuxGetChunk(&parts, "ICCP", 1, &chunk) != 0) info.profile = view_of(chunk.chunk);
    WebPDemuxReleaseChunkIterator(&chunk);
  }

  void take_first_frame(const WebPDemuxer& parts) {
    WebPIterator frame{};
    if (WebPDemuxGetFrame(&parts, 1, &frame) == 0)
      throw BadImage(IssueCode::corrupt, "it has no frame");
    if (frame.has_alpha != 0) info.note(IssueCode::transparency);
    // WebP has no checksum, and decodes zeros without complaint.
    if (std::size_t at = 0;
        find_zero_run(view_of(frame.fragment), at, min_suspect_webp_zeros) > 0) {
      info.note(IssueCode::suspect,
                "its picture data holds a long run of zeros, as a lost sector leaves");
    }
    WebPDemuxReleaseIterator(&frame);
  }

  WebPData data_;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_webp(std::string_view file, std::uint64_t max_pixels) {
  return std::make_unique<WebpDecoder>(file, max_pixels);
}

std::string encode_webp(const Raster& raster, const ImageTags& tags) {
  if (raster.size.longer() > WEBP_MAX_DIMENSION) {
    throw BadImage(IssueCode::too_large,
                   "it is too large for the WebP that its name claims; rename it");
  }
  const auto width = static_cast<int>(raster.size.width);
  std::uint8_t* encoded = nullptr;
  const std::size_t size =
      WebPEncodeLosslessRGBA(reinterpret_cast<const std::uint8_t*>(raster.row(0)), width,
                             static_cast<int>(raster.size.height), 4 * width, &encoded);
  const Owned<void, WebPFree> encoded_owner(encoded);
  const WebPData bare{encoded, size};
  const Owned<WebPMux, WebPMuxDelete> parts(WebPMuxCreate(&bare, 0));
  const auto add = [&](const char* type, std::string_view content) {
    const WebPData data = data_of(content);
    if (WebPMuxSetChunk(parts.get(), type, &data, 1) != WEBP_MUX_OK) throw std::bad_alloc();
  };
  if (profile_matches(tags.profile, false)) add("ICCP", tags.profile);
  if (!tags.orientation.is_upright()) add("EXIF", encode_exif(tags.orientation));
  WebPData whole{};
  if (WebPMuxAssemble(parts.get(), &whole) != WEBP_MUX_OK) throw std::bad_alloc();
  const Owned<WebPData, WebPDataClear> whole_owner(&whole);
  return std::string(view_of(whole));
}

}  // namespace shard::image
