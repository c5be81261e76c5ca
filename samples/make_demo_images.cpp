// Draws JPEGs of shapes on a noisy background, in a folder for each class:
// make_demo_images FOLDER [COUNT]. They have about the size and the bit rate of ImageNet's.
#include <cstdio>
// jpeglib.h needs FILE declared before it.
#include <jpeglib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <random>
#include <vector>

namespace {

struct Shape {
  const char* name;
  bool (*covers)(double x, double y);  ///< In units of the shape's radius, from its centre.
};

constexpr std::array shapes{
    Shape{"cross", [](double x, double y) { return std::min(std::abs(x), std::abs(y)) < 0.3; }},
    Shape{"disc", [](double x, double y) { return (x * x) + (y * y) < 1; }},
    Shape{"ring", [](double x, double y) { return std::abs(std::hypot(x, y) - 0.8) < 0.2; }},
    Shape{"triangle", [](double x, double y) { return 2 * std::abs(x) < y + 1; }}};

struct DemoImage {
  unsigned width = 0;
  unsigned height = 0;
  std::vector<JSAMPLE> rgb;
};

DemoImage draw(const Shape& shape, unsigned seed) {
  // The engine's output is standard, whereas that of the distributions varies by library.
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) {
    return low + ((high - low) * static_cast<double>(random()) / std::mt19937::max());
  };
  DemoImage image{
      static_cast<unsigned>(between(420, 580)), static_cast<unsigned>(between(320, 440)), {}};
  const double radius = between(60, 130);
  const double centre_x = between(radius, image.width - radius);
  const double centre_y = between(radius, image.height - radius);
  const std::array ground{between(20, 110), between(20, 110), between(20, 110)};
  const std::array ink{between(140, 240), between(140, 240), between(140, 240)};

  for (unsigned row = 0; row < image.height; ++row) {
    for (unsigned column = 0; column < image.width; ++column) {
      const double x = (column - centre_x) / radius;
      const double y = (row - centre_y) / radius;
      const bool inside = std::abs(x) < 1 && std::abs(y) < 1 && shape.covers(x, y);
      const double light = (20 * std::sin(x + (2 * y))) + between(-22, 22);
      for (const double value : inside ? ink : ground) {
        image.rgb.push_back(static_cast<JSAMPLE>(std::clamp(value + light, 0.0, 255.0)));
      }
    }
  }
  return image;
}

/// libjpeg ends the program, with its own message, if a write fails.
bool save(DemoImage image, const std::filesystem::path& path) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) return false;
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  jpeg_stdio_dest(&jpeg, file);
  jpeg.image_width = image.width;
  jpeg.image_height = image.height;
  jpeg.input_components = 3;
  jpeg.in_color_space = JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, 94, TRUE);
  jpeg_start_compress(&jpeg, TRUE);
  while (jpeg.next_scanline < image.height) {
    JSAMPROW row = &image.rgb[std::size_t{3} * image.width * jpeg.next_scanline];
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  return std::fclose(file) == 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2 || argc > 3) {
    std::cerr << "usage: make_demo_images FOLDER [COUNT]\n";
    return 2;
  }
  const unsigned long count = argc == 3 ? std::strtoul(argv[2], nullptr, 10) : 400;
  for (unsigned number = 0; number < count; ++number) {
    const Shape& shape = shapes.at(number % shapes.size());
    const std::filesystem::path folder = std::filesystem::path(argv[1]) / shape.name;
    std::error_code shows_in_save;
    std::filesystem::create_directories(folder, shows_in_save);
    const std::filesystem::path path = folder / (std::to_string(number) + ".jpg");
    if (!save(draw(shape, number), path)) {
      std::perror(path.c_str());
      return 2;
    }
  }
  return 0;
}
