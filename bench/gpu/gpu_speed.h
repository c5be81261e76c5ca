// The benchmarks of gpu_speed. Each returns the exit code, and may throw.
#pragma once

#include <span>

namespace shard {

int benchmark_link(std::span<char*> arguments);

namespace loading {

int benchmark_loader(std::span<char*> arguments);

}  // namespace loading
}  // namespace shard
