// Binds files in memory, and mappings of them that can be pinned for the calling program's GPU.
#include "native/shared_memory.h"

#include <nanobind/ndarray.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <span>
#include <tuple>

#include "gpu/gpu.h"

namespace shard::python {
namespace {

namespace nb = nanobind;

[[noreturn]] void throw_os_error() {
  PyErr_SetFromErrno(PyExc_OSError);
  throw nb::python_error();
}

/// Conda's builds of Python lack os.memfd_create().
int new_memory_file() {
  const int file = memfd_create("shardpack-batch", MFD_CLOEXEC);
  if (file < 0) throw_os_error();
  return file;
}

/// The start of a file, shared with other processes. Unlike Python's mmap, it keeps no file
/// descriptor, so a program may hold thousands.
class FileMapping {
 public:
  FileMapping(int file, std::size_t bytes) {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (pages == MAP_FAILED) throw_os_error();
    pages_ = {static_cast<std::byte*>(pages), bytes};
  }
  FileMapping(const FileMapping&) = delete;
  FileMapping& operator=(const FileMapping&) = delete;
  ~FileMapping() {
    if (pinned_in_ == getpid()) {  // a forked child may not call CUDA
      std::ignore = gpu::wait_for_program();
      gpu::unpin_for_program(pages_);
    }
    munmap(pages_.data(), pages_.size());
  }

  /// Returns whether the pages are pinned, now or from earlier.
  bool pin() {
    if (pinned_in_ == 0 && gpu::pin_for_program(pages_)) pinned_in_ = getpid();
    return pinned_in_ != 0;
  }

  [[nodiscard]] std::size_t size() const { return pages_.size(); }

  /// A new array that keeps this object alive.
  [[nodiscard]] nb::ndarray<nb::numpy, std::uint8_t> array() {
    return {pages_.data(), {pages_.size()}, nb::find(this)};
  }

 private:
  std::span<std::byte> pages_;
  int pinned_in_ = 0;  ///< A process's ID.
};

}  // namespace

void bind_shared_memory(nanobind::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  module.def("new_memory_file", new_memory_file);
  module.def("wait_for_gpu", gpu::wait_for_program, unlocked);
  nb::class_<FileMapping>(module, "FileMapping")
      .def(nb::init<int, std::size_t>())
      .def_prop_ro("size", &FileMapping::size)
      .def("pin", &FileMapping::pin, unlocked)
      .def("array", &FileMapping::array);
}

}  // namespace shard::python
