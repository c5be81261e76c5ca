// The GPU bundle's C++ benchmarks. They are one program, because the bundle's size is limited.
#include "gpu_speed.h"

#include <fmt/format.h>

#include <stdexcept>

int main(int argc, char** argv) try {
  const std::string_view name = argc > 1 ? argv[1] : "";
  if (name == "link") return shard::benchmark_link({argv + 2, argv + argc});
  if (name == "loader") return shard::loading::benchmark_loader({argv + 2, argv + argc});
  throw std::invalid_argument("usage: gpu_speed link|loader [ARGUMENT...]");
} catch (const std::exception& error) {
  fmt::print(stderr, "gpu_speed: {}\n", error.what());
  return 2;
}
