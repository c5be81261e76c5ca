// Implements DirectStorage and DirectReader: GPUDirect Storage, through cuFile.
#include <cufile.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "gpu/library.h"
#include "gpu/runtime.h"

namespace shard::gpu {
namespace {

struct CuFileApi {
  Library library{"libcufile.so.0", "cuFileDriverOpen", "cufile"};
  SHARD_IMPORT(cuFileDriverOpen);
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

CuFileError failure(CUfileOpError code, std::string_view action, const Path& path = {}) {
  // cuFile looks up block devices through udev, and says only "internal error" if it cannot.
  const bool lacks_udev = code == CU_FILE_INTERNAL_ERROR && access("/run/udev", R_OK) != 0;
  return CuFileError(make_error(
      ErrorKind::io, {.path = path},
      message("cuFile could not {}: {}. {}Run `gdscheck -p` to check the GPUDirect Storage setup, "
              "or leave out <gds>",
              action, cufileop_status_error(code),
              lacks_udev ? "It needs /run/udev, which a container must mount. " : "")));
}

void require(CUfileError_t status, std::string_view action, const Path& path = {}) {
  if (status.err != CU_FILE_SUCCESS) throw failure(status.err, action, path);
}

void deregister_buffer(void* memory) { cufile().cuFileBufDeregister(memory); }
void deregister_file(void* handle) { cufile().cuFileHandleDeregister(handle); }

/// cuFile's own counts, since the driver was opened.
struct CuFileReads {
  std::uint64_t direct = 0;
  std::uint64_t staged = 0;
  std::uint64_t all = 0;
};

#ifdef CUFILE_GPU_UUID_LEN
bool start_counting() {
  return cufile().cuFileSetStatsLevel != nullptr && cufile().cuFileStatsStart != nullptr &&
         cufile().cuFileGetStatsL3 != nullptr &&
         cufile().cuFileSetStatsLevel(3).err == CU_FILE_SUCCESS &&
         cufile().cuFileStatsStart().err == CU_FILE_SUCCESS;
}

std::optional<CuFileReads> count_reads() {
  // Later versions add members in the middle of the structure. So the library gets spare room, and
  // its figures are believed only if they add up.
  std::vector<CUfileStatsLevel3_t> room(8);
  const CUfileStatsLevel3_t& stats = room.front();
  if (cufile().cuFileGetStatsL3(room.data()).err != CU_FILE_SUCCESS || stats.num_gpus == 0 ||
      stats.num_gpus > std::size(stats.per_gpu_stats)) {
    return std::nullopt;
  }
  CuFileReads reads;
  for (const CUfilePerGpuStats_t& gpu : stats.per_gpu_stats) {
    reads.direct += gpu.n_nvfs_reads + gpu.n_p2p_reads;
    reads.staged += gpu.n_posix_reads;
    reads.all += gpu.n_total_reads;
  }
  return reads;
}
#else
bool start_counting() { return false; }
std::optional<CuFileReads> count_reads() { return std::nullopt; }
#endif

/// Returns whether cuFile counts its reads. The driver is opened once and never closed, as it is
/// not known to survive a second opening, and closing it at exit would come after CUDA has ended.
bool open_driver() {
  static const bool is_counting = [] {
    require(cufile().cuFileDriverOpen(), "open its driver");
    return start_counting();
  }();
  return is_counting;
}

class CuFileReader final : public DirectReader {
 public:
  CuFileReader(const Gpu& gpu, std::span<std::byte> ring, std::atomic<std::uint64_t>& reads)
      : gpu_(gpu), reads_(reads), ring_(ring.data()) {
    select(gpu);
    // This fails if the GPU's BAR1 is too small, for example. Reads work without it.
    if (cufile().cuFileBufRegister(ring_, ring.size(), 0).err == CU_FILE_SUCCESS)
      registration_.reset(ring_);
  }

  [[nodiscard]] bool is_registered() const { return registration_ != nullptr; }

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
      const ssize_t count =
          cufile().cuFileRead(handle_.get(), ring_, bytes - done, static_cast<off_t>(offset + done),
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
  void* ring_;
  Owned<void, deregister_buffer> registration_;
  File file_;
  Owned<void, deregister_file> handle_;
};

class CuFileStorage final : public DirectStorage {
 public:
  std::unique_ptr<DirectReader> make_reader(const Gpu& gpu,
                                            std::span<std::byte> device_ring) override {
    auto reader = std::make_unique<CuFileReader>(gpu, device_ring, reads_);
    if (!reader->is_registered()) has_unregistered_ = true;
    return reader;
  }

  [[nodiscard]] std::optional<bool> was_direct() const override {
    const std::optional<CuFileReads> now = is_counting_ ? count_reads() : std::nullopt;
    if (!now || reads_ == 0 || now->all < before_.all + reads_ ||
        now->direct + now->staged < before_.direct + before_.staged + reads_) {
      return std::nullopt;
    }
    return now->staged == before_.staged;
  }

  [[nodiscard]] bool has_unregistered_buffers() const override { return has_unregistered_; }

 private:
  bool is_counting_ = open_driver();
  CuFileReads before_ = is_counting_ ? count_reads().value_or(CuFileReads()) : CuFileReads();
  std::atomic<std::uint64_t> reads_ = 0;
  std::atomic<bool> has_unregistered_ = false;
};

}  // namespace

void load_cufile() { cufile(); }

std::unique_ptr<DirectStorage> open_direct_storage() { return std::make_unique<CuFileStorage>(); }

}  // namespace shard::gpu
