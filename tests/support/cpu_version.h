// CpuVersion: makes dispatch() choose the AVX2 or the portable version of each kernel for a while.
#pragma once

#include "formats/common/cpu_dispatch.h"

namespace shard::test {

/// A CPU without AVX2 runs the portable version either way.
class CpuVersion {
 public:
  explicit CpuVersion(bool is_avx2) { uses_avx2 = is_avx2 && cpu_has_avx2(); }
  CpuVersion(const CpuVersion&) = delete;
  CpuVersion& operator=(const CpuVersion&) = delete;
  ~CpuVersion() { uses_avx2 = cpu_has_avx2(); }
};

}  // namespace shard::test
