// Implements DirectStorage and DirectReader: GPUDirect Storage, through cuFile.
#include <cufile.h>

#include <atomic>
#include <cerrno>

#include "gpu/library.h"
#include "gpu/runtime.h"

namespace shard::gpu {
namespace {

struct CuFileApi {
  Library library{"libcufile.so.0", "cuFileDriverOpen", "cufile"};
  SHARD_IMPORT(cuFileDriverOpen);
  SHARD_IMPORT(cuFileDriverClose_v2);
  SHARD_IMPORT(cuFileBufRegister);
  SHARD_IMPORT(cuFileBufDeregister);
  SHARD_IMPORT(cuFileHandleRegister);
  SHARD_IMPORT(cuFileHandleDeregister);
  SHARD_IMPORT(cuFileRead);
#ifdef CUFILE_GPU_UUID_LEN  // defined by the versions that have statistics
  SHARD_IMPORT_IF_PRESENT(cuFileSetStatsLevel);
  SHARD_IMPORT_IF_PRESENT(cuFileStatsStart);
  SHARD_IMPORT_IF_PRESENT(cuFileGetStatsL3);
#endif
};

const CuFileApi& cufile() {
  static const CuFileApi loaded;
  return loaded;
}

Error failure(CUfileOpError code, std::string_view action, const Path& path = {}) {
  return make_error(ErrorKind::io, {.path = path},
                    message("cuFile could not {}: {}. Run `gdscheck -p` to check the GPUDirect "
                            "Storage setup, or leave out <gds>",
                            action, cufileop_status_error(code)));
}

void require(CUfileError_t status, std::string_view action, const Path& path = {}) {
  if (status.err != CU_FILE_SUCCESS) throw failure(status.err, action, path);
}

void deregister_buffer(void* memory) { cufile().cuFileBufDeregister(memory); }
void deregister_file(void* handle) { cufile().cuFileHandleDeregister(handle); }

#ifdef CUFILE_GPU_UUID_LEN
bool start_counting() {
  return cufile().cuFileSetStatsLevel != nullptr && cufile().cuFileStatsStart != nullptr &&
         cufile().cuFileGetStatsL3 != nullptr &&
         cufile().cuFileSetStatsLevel(3).err == CU_FILE_SUCCESS &&
         cufile().cuFileStatsStart().err == CU_FILE_SUCCESS;
}

std::optional<bool> counted_as_direct(std::uint64_t our_reads) {
  // Later versions add members in the middle of the structure. So the library gets spare room, and
  // its figures are believed only if they add up.
  std::vector<CUfileStatsLevel3_t> room(8);
  const CUfileStatsLevel3_t& stats = room.front();
  if (cufile().cuFileGetStatsL3(room.data()).err != CU_FILE_SUCCESS || stats.num_gpus == 0 ||
      stats.num_gpus > std::size(stats.per_gpu_stats)) {
    return std::nullopt;
  }
  std::uint64_t direct = 0;
  std::uint64_t staged = 0;
  std::uint64_t all = 0;
  for (const CUfilePerGpuStats_t& gpu : stats.per_gpu_stats) {
    direct += gpu.n_nvfs_reads + gpu.n_p2p_reads;
    staged += gpu.n_posix_reads;
    all += gpu.n_total_reads;
  }
  if (our_reads == 0 || all < our_reads || direct + staged < our_reads) return std::nullopt;
  return staged == 0;
}
#else
bool start_counting() { return false; }
std::optional<bool> counted_as_direct(std::uint64_t /*our_reads*/) { return std::nullopt; }
#endif

class CuFileReader final : public DirectReader {
 public:
  CuFileReader(const Gpu& gpu, std::span<std::byte> ring, std::atomic<std::uint64_t>& reads)
      : gpu_(gpu), reads_(reads) {
    select(gpu);
    require(cufile().cuFileBufRegister(ring.data(), ring.size(), 0), "register device memory");
    ring_.reset(ring.data());
  }

  void open(File file) override {
    handle_.reset();
    file_ = std::move(file);
    CUfileDescr_t description{.type = CU_FILE_HANDLE_TYPE_OPAQUE_FD,
                              .handle = {.fd = file_.descriptor()}};
    CUfileHandle_t handle = nullptr;
    require(cufile().cuFileHandleRegister(&handle, &description), "register this file",
            file_.path());
    handle_.reset(handle);
  }

  std::size_t read(std::uint64_t offset, std::size_t bytes, std::size_t ring_offset) override {
    select(gpu_);
    std::size_t done = 0;
    while (done < bytes) {
      // The pointer must be the one that was registered, so the ring offset is passed separately.
      const ssize_t count = cufile().cuFileRead(handle_.get(), ring_.get(), bytes - done,
                                                static_cast<off_t>(offset + done),
                                                static_cast<off_t>(ring_offset + done));
      if (count == -1) throw io_error(file_.path(), "read this file through cuFile", errno);
      if (count < 0)
        throw failure(static_cast<CUfileOpError>(-count), "read this file", file_.path());
      if (count == 0) break;
      ++reads_;
      done += static_cast<std::size_t>(count);
      if (done % page_bytes != 0) break;  // only the file's end cuts a page
    }
    return done;
  }

 private:
  Gpu gpu_;
  std::atomic<std::uint64_t>& reads_;
  Owned<void, deregister_buffer> ring_;
  File file_;
  Owned<void, deregister_file> handle_;
};

class CuFileStorage final : public DirectStorage {
 public:
  CuFileStorage() {
    require(cufile().cuFileDriverOpen(), "open its driver");
    counting_ = start_counting();
  }

  ~CuFileStorage() override { cufile().cuFileDriverClose_v2(); }

  std::unique_ptr<DirectReader> make_reader(const Gpu& gpu,
                                            std::span<std::byte> device_ring) override {
    return std::make_unique<CuFileReader>(gpu, device_ring, reads_);
  }

  [[nodiscard]] std::optional<bool> was_direct() const override {
    return counting_ ? counted_as_direct(reads_) : std::nullopt;
  }

 private:
  bool counting_ = false;
  std::atomic<std::uint64_t> reads_ = 0;
};

}  // namespace

void load_cufile() { cufile(); }

std::unique_ptr<DirectStorage> open_direct_storage() { return std::make_unique<CuFileStorage>(); }

}  // namespace shard::gpu
