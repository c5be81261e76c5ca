// Stubs that refuse each GPU feature whose headers this build did not find.
#include "gpu/gpu.h"

namespace shard::gpu {
namespace {

[[noreturn, maybe_unused]] void refuse(const std::string& missing) {
  throw Error(ErrorKind::usage, {}, "this build was made without " + missing);
}

}  // namespace

#ifndef SHARD_HAS_CUDA
GpuList find_gpus() { return {.why_none = "this build was made without the CUDA Toolkit"}; }

std::unique_ptr<DeviceLink> make_link(const Gpu& /*gpu*/, std::size_t /*slots*/,
                                      std::size_t /*slot_bytes*/,
                                      std::span<std::byte> /*host_ring*/) {
  refuse("the CUDA Toolkit");
}

Trace::Trace(const char* /*name*/) {}
Trace::~Trace() = default;
#endif

#ifndef SHARD_HAS_NVJPEG
void load_nvjpeg() { refuse("nvjpeg.h"); }
std::unique_ptr<GpuJpegDecoder> make_jpeg_decoder(const Gpu& /*gpu*/) { refuse("nvjpeg.h"); }
#endif

#ifndef SHARD_HAS_CUFILE
void load_cufile() { refuse("cufile.h"); }
std::unique_ptr<DirectStorage> open_direct_storage() { refuse("cufile.h"); }
#endif

}  // namespace shard::gpu
