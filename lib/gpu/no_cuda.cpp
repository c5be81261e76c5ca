// Stubs that refuse each GPU feature whose headers this build did not find.
#include "gpu/jpeg_decoder.h"

namespace shard::gpu {
namespace {

[[noreturn, maybe_unused]] void refuse(const std::string& missing) {
  throw Error(ErrorKind::usage, {}, "this build was made without " + missing);
}

}  // namespace

#ifndef SHARD_HAS_CUDA
std::string why_no_driver() { return "this build was made without the CUDA Toolkit"; }
GpuList find_gpus() { return {.why_none = why_no_driver()}; }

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
std::unique_ptr<GpuJpegDecoder> make_jpeg_decoder(const Gpu& /*gpu*/,
                                                  const JpegTuning& /*tuning*/) {
  refuse("nvjpeg.h");
}
#endif

#ifndef SHARD_HAS_CUFILE
void load_cufile() { refuse("cufile.h"); }
std::unique_ptr<DirectStorage> open_direct_storage() { refuse("cufile.h"); }
#endif

}  // namespace shard::gpu
