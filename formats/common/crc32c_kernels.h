// CRC32C kernels: the implementations behind crc32c.h, which all give the same results.
#pragma once

#include <cstdint>

#include "formats/common/bytes.h"
#include "formats/common/crc32c_math.h"

namespace shard::crc_kernels {

/// Advances the register, which is the checksum inverted.
std::uint32_t update_by_isal(std::uint32_t state, Bytes bytes);

struct Kernel {
  std::uint32_t (*update)(std::uint32_t state, Bytes bytes) = update_by_isal;
  std::uint32_t (*multiply)(std::uint32_t a, std::uint32_t b) = crc_math::multiply;
};

/// The default kernel, with each function replaced where this CPU has a faster one.
Kernel fastest();

}  // namespace shard::crc_kernels
