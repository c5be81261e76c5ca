#include "cuda/gpu.h"

namespace shard {

GpuStatus find_gpu() { return {.description = "this build was made without the CUDA Toolkit"}; }

std::unique_ptr<Uploader> make_uploader(const BlockRing& /*ring*/) {
  throw Error(ErrorKind::usage, {}, find_gpu().description);
}

}  // namespace shard
