// The GIF decoder, on giflib.
#include <gif_lib.h>

#include <algorithm>
#include <utility>

#include "base/owned.h"
#include "media/image/decoder.h"

namespace shard::image {
namespace {

constexpr char trailer = ';';
constexpr std::size_t descriptor_bytes = 9;

/// The first row and the step of each pass.
using GifPass = std::pair<std::size_t, std::size_t>;
constexpr std::array<GifPass, 5> gif_passes{{{0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}}};

int close_gif(GifFileType* gif) { return DGifCloseFile(gif, nullptr); }

class GifDecoder final : public ImageDecoder {
 public:
  GifDecoder(std::string_view file, std::uint64_t max_pixels)
      : ImageDecoder(max_pixels), file_(file) {
    // A first frame that overhangs the screen enlarges it, as it does for browsers and Pillow.
    rewind();
    if (!find_frame())
      throw rest_.empty() ? BadImage(IssueCode::truncated)
                          : BadImage(IssueCode::corrupt, "the GIF has no frames");
    const GifImageDesc& frame = gif_->Image;
    set_size({static_cast<std::uint32_t>(std::max(gif_->SWidth, frame.Left + frame.Width)),
              static_cast<std::uint32_t>(std::max(gif_->SHeight, frame.Top + frame.Height))});
    info.has_palette = true;
    if (transparent_ != NO_TRANSPARENT_COLOR) info.note(IssueCode::transparency);
  }

  void read(Raster* out) override {
    rewind();
    find_frame();
    read_frame(out);
    first_frame_end_ = file_.size() - rest_.size();
    try {
      while (find_frame()) {
        read_frame(nullptr);
        info.note(IssueCode::animated);
      }
      info.note_trailing(rest_.size());
    } catch (const BadImage& bad) {
      // Junk may look like the start of a frame.
      if (!met_junk_ || bad.issue.code == IssueCode::too_large) throw;
    }
  }

  Mask read_mask() override {
    ignores_palette_ = true;
    return ImageDecoder::read_mask();
  }

  std::optional<std::string> repair(Orientation /*rotation*/) override {
    return std::string(file_.substr(0, first_frame_end_))
               .append(lacks_first_terminator_ ? 1 : 0, '\0') +
           trailer;
  }

 private:
  static int take(GifFileType* gif, GifByteType* into, int wanted) {
    auto& self = *static_cast<GifDecoder*>(gif->UserData);
    std::string_view& rest = self.rest_;
    // Supplies the empty block that ends a frame. If pixels are missing, giflib still fails.
    if (rest.empty() && wanted == 1 && std::exchange(self.may_end_frame_, false)) {
      *into = 0;
      return 1;
    }
    const std::size_t count =
        rest.copy(reinterpret_cast<char*>(into), static_cast<std::size_t>(wanted));
    rest.remove_prefix(count);
    return static_cast<int>(count);
  }

  [[noreturn]] void fail(int error) const {
    if (rest_.empty() || error == D_GIF_ERR_EOF_TOO_SOON) throw BadImage(IssueCode::truncated);
    const char* text = GifErrorString(error);
    throw BadImage(IssueCode::corrupt, text != nullptr ? text : "giflib cannot decode the data");
  }

  void require(int status) const {
    if (status != GIF_OK) fail(gif_->Error);
  }

  void rewind() {
    rest_ = file_;
    first_frame_end_ = 0;
    met_junk_ = false;
    transparent_ = NO_TRANSPARENT_COLOR;
    int error = 0;
    gif_.reset(DGifOpen(this, take, &error));
    if (!gif_) fail(error);
  }

  /// Reads up to the next frame's pixels. Returns false at the file's end.
  bool find_frame() {
    GifRecordType record = EXTENSION_RECORD_TYPE;
    while (record == EXTENSION_RECORD_TYPE) {
      const std::string_view stray = rest_.substr(0, rest_.find_first_of(",!;"));
      if (!stray.empty()) info.note(IssueCode::stray_bytes);
      rest_.remove_prefix(stray.size());
      if (stray.size() > 1 && first_frame_end_ > 0 && !all_zero(as_bytes(stray))) {
        met_junk_ = true;
        info.note(IssueCode::suspect, "invalid data follows a frame, so later frames may be lost");
      }
      if (rest_.empty()) {
        if (info.has(IssueCode::animated))
          info.note(IssueCode::suspect, "the end marker is missing, so frames may be lost");
        info.note(IssueCode::missing_end_marker);
        return false;
      }
      require(DGifGetRecordType(gif_.get(), &record));
      if (record == EXTENSION_RECORD_TYPE) read_extension();
    }
    if (record == TERMINATE_RECORD_TYPE) return false;
    const std::string_view descriptor = rest_;
    if (DGifGetImageHeader(gif_.get()) != GIF_OK) {
      // giflib stops just after a code size above 8. The format allows up to 11.
      const std::size_t taken = descriptor.size() - rest_.size();
      if (!met_junk_ && !rest_.empty() && taken > descriptor_bytes && descriptor[taken - 1] > 8 &&
          descriptor[taken - 1] <= 11) {
        throw BadImage(IssueCode::unchecked, "a GIF with unusually wide codes");
      }
      fail(gif_->Error);
    }
    return true;
  }

  void read_extension() {
    int kind = 0;
    GifByteType* block = nullptr;
    int status = DGifGetExtension(gif_.get(), &kind, &block);
    GraphicsControlBlock control{};
    if (status == GIF_OK && kind == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (status == GIF_OK && block != nullptr) status = DGifGetExtensionNext(gif_.get(), &block);
    // A cut in a comment loses no pixel, whereas a control block announces a further frame.
    if (!rest_.empty() || kind == GRAPHICS_EXT_FUNC_CODE) require(status);
  }

  void read_frame(Raster* out) {
    const GifImageDesc& frame = gif_->Image;
    const Size size{static_cast<std::uint32_t>(frame.Width),
                    static_cast<std::uint32_t>(frame.Height)};
    const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : gif_->SColorMap;
    if (size.pixels() == 0) throw BadImage(IssueCode::corrupt, "a frame has no pixels");
    count_pixels(size);
    may_end_frame_ = true;
    std::vector<GifPixelType> line(size.width);
    for (const auto& [first, step] :
         std::span(gif_passes).subspan(frame.Interlace ? 1 : 0, frame.Interlace ? 4 : 1)) {
      for (std::size_t y = first; y < size.height; y += step) {
        require(DGifGetLine(gif_.get(), line.data(), frame.Width));
        if (out != nullptr) paint(*out, line, y + static_cast<std::size_t>(frame.Top), palette);
      }
    }
    lacks_first_terminator_ = lacks_first_terminator_ || (!may_end_frame_ && first_frame_end_ == 0);
    may_end_frame_ = false;
  }

  void paint(Raster& out, const std::vector<GifPixelType>& line, std::size_t y,
             const ColorMapObject* palette) const {
    auto x = static_cast<std::size_t>(gif_->Image.Left);
    for (const GifPixelType index : line) {
      if (x >= out.size.width || y >= out.size.height) return;
      GifColorType colour{index, index, index};  // as Pillow has it without a palette
      if (palette != nullptr && !ignores_palette_)
        colour = index < palette->ColorCount ? palette->Colors[index] : GifColorType{};
      const std::uint8_t alpha = index == transparent_ ? 0 : 255;
      out.row(y)[x++] = {colour.Red, colour.Green, colour.Blue, alpha};
    }
  }

  std::string_view file_;
  std::string_view rest_;
  Owned<GifFileType, close_gif> gif_;
  int transparent_ = NO_TRANSPARENT_COLOR;
  std::size_t first_frame_end_ = 0;
  bool may_end_frame_ = false;
  bool lacks_first_terminator_ = false;
  bool met_junk_ = false;
  bool ignores_palette_ = false;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_gif(std::string_view file, std::uint64_t max_pixels) {
  return std::make_unique<GifDecoder>(file, max_pixels);
}

}  // namespace shard::image
