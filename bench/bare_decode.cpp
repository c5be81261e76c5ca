// The baseline for --decode cpu: JPEGs in memory, decoded to RGB by libjpeg-turbo and nothing else.
// Usage: bare_decode FOLDER THREADS. Prints the images, the bytes of pixels and the seconds.
#include <cstdio>
// jpeglib.h needs FILE declared before it.
#include <jpeglib.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

namespace {

/// Returns the bytes of pixels.
std::size_t decode_in_turn(const std::vector<std::string>& files, std::atomic<std::size_t>& next) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{.err = jpeg_std_error(&errors)};
  jpeg_create_decompress(&jpeg);
  std::vector<JSAMPLE> pixels;
  std::vector<JSAMPROW> rows;
  std::size_t bytes = 0;
  for (std::size_t i = next++; i < files.size(); i = next++) {
    jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(files[i].data()), files[i].size());
    jpeg_read_header(&jpeg, TRUE);
    jpeg.out_color_space = JCS_RGB;
    jpeg_start_decompress(&jpeg);
    const std::size_t pitch = std::size_t{3} * jpeg.output_width;
    pixels.resize(std::max(pixels.size(), pitch * jpeg.output_height));
    rows.resize(jpeg.output_height);
    for (std::size_t y = 0; y < rows.size(); ++y) rows[y] = &pixels[y * pitch];
    while (jpeg.output_scanline < jpeg.output_height) {
      jpeg_read_scanlines(&jpeg, &rows[jpeg.output_scanline],
                          jpeg.output_height - jpeg.output_scanline);
    }
    jpeg_finish_decompress(&jpeg);
    bytes += pitch * rows.size();
  }
  jpeg_destroy_decompress(&jpeg);
  return bytes;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(argv[1])) {
    if (!entry.is_regular_file()) continue;
    std::string& file = files.emplace_back(entry.file_size(), '\0');
    std::ifstream(entry.path(), std::ios::binary).read(file.data(), std::ssize(file));
  }

  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> bytes = 0;
  const auto start = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> threads(std::stoul(argv[2]));
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] { bytes += decode_in_turn(files, next); });
    }
  }
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::printf("%zu %zu %f\n", files.size(), bytes.load(), seconds.count());
}
