// A fake cuFile, which reads files into the fake's device memory.
#include <cufile.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "base/memory/buffer.h"
#include "fake_state.h"

using namespace shard::test;

namespace {

constexpr CUfileError_t success{CU_FILE_SUCCESS, CUDA_SUCCESS};
constexpr CUfileError_t failure{CU_FILE_INTERNAL_ERROR, CUDA_SUCCESS};

/// It lasts as long as the process, whatever reset_fake() does.
struct FakeDriver {
  bool is_open = false;
  std::uint64_t direct_reads = 0;
  std::uint64_t staged_reads = 0;
  AddressRanges registered;
};

FakeDriver& driver() {
  static FakeDriver instance;
  return instance;
}

struct RegisteredFile {
  int descriptor;
};

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are NVIDIA's

CUfileError_t cuFileDriverOpen() {
  const FakeCall call(__func__);
  if (call->setup.devices == 0) call->complain("cuFile without a GPU, where it never returns");
  if (call.fails()) return failure;
  if (std::exchange(driver().is_open, true)) call->complain("cuFile's driver opened twice");
  return success;
}

CUfileError_t cuFileBufRegister(const void* memory, std::size_t bytes, int /*flags*/) {
  const FakeCall call(__func__);
  if (call.fails()) return {CU_FILE_GPU_MEMORY_PINNING_FAILED, CUDA_SUCCESS};
  if (!driver().is_open || !call->allocated.covers(memory, bytes, current_device())) {
    call->complain("buffer that cuFile cannot take");
  }
  driver().registered.add(memory, bytes, current_device());
  ++call->handles;
  return success;
}

CUfileError_t cuFileBufDeregister(const void* memory) {
  const FakeCall call(__func__);
  if (!call->allocated.starts_at(memory)) call->complain("freed while registered");
  if (!driver().registered.remove(memory)) call->complain("buffer that was not registered");
  --call->handles;
  return success;
}

CUfileError_t cuFileHandleRegister(CUfileHandle_t* handle, CUfileDescr_t* description) {
  const FakeCall call(__func__);
  if (call.fails()) return failure;
  *handle = call.adopt(new RegisteredFile{description->handle.fd});
  return success;
}

void cuFileHandleDeregister(CUfileHandle_t handle) {
  const FakeCall call(__func__);
  auto* file = static_cast<RegisteredFile*>(handle);
  if (fcntl(file->descriptor, F_GETFD) == -1) call->complain("closed while registered");
  call.release(file);
}

ssize_t cuFileRead(CUfileHandle_t handle, void* base, std::size_t bytes, off_t offset,
                   off_t base_offset) {
  const FakeCall call(__func__);
  if (call.fails()) return -CU_FILE_INTERNAL_ERROR;
  std::byte* target = static_cast<std::byte*>(base) + base_offset;
  // Any device memory will do, but a registered buffer must be named by its start.
  const bool is_registered = driver().registered.covers(target, bytes, current_device());
  if (is_registered != driver().registered.starts_at(base) ||
      !call->allocated.covers(target, bytes, current_device()) ||
      (bytes | static_cast<std::size_t>(offset | base_offset)) % shard::page_bytes != 0) {
    call->complain("read that cannot be direct");
    return -CU_FILE_INVALID_VALUE;
  }
  const shard::Buffer aligned(bytes);
  const ssize_t count =
      pread(static_cast<RegisteredFile*>(handle)->descriptor, aligned.data(), bytes, offset);
  if (count <= 0) return count;
  std::memcpy(target, aligned.data(), static_cast<std::size_t>(count));
  call->arrive({target, static_cast<std::size_t>(count)});
  ++(call->setup.cufile == CuFileMode::compatible ? driver().staged_reads : driver().direct_reads);
  return count;
}

#ifdef CUFILE_GPU_UUID_LEN
CUfileError_t cuFileSetStatsLevel(int /*level*/) {
  return FakeCall(__func__).fails() ? failure : success;
}

CUfileError_t cuFileStatsStart() { return FakeCall(__func__).fails() ? failure : success; }

CUfileError_t cuFileGetStatsL3(CUfileStatsLevel3_t* out) {
  const FakeCall call(__func__);
  if (call.fails()) return failure;
  CUfileStatsLevel3_t stats{.num_gpus = 1};
  CUfilePerGpuStats_t& gpu = stats.per_gpu_stats[0];
  gpu.n_total_reads = driver().direct_reads + driver().staged_reads;
  gpu.n_nvfs_reads = driver().direct_reads;
  gpu.n_posix_reads = driver().staged_reads;
  // Version 1.20 has fourteen more words before the figures of the GPUs than 1.15.
  const std::size_t shift = call->setup.cufile == CuFileMode::other_version ? 14 * 8 : 0;
  std::memcpy(reinterpret_cast<char*>(out) + shift, &stats, sizeof stats);
  return success;
}
#endif

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
