// Binds files in memory, and mappings of them, which may be pinned for the calling program's GPU.
#include "native/shared_memory.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <sys/mman.h>

#include <array>
#include <cstdint>
#include <span>

#include "gpu/pinned_pages.h"
#include "native/arrays.h"
#include "native/gil.h"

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
  ~FileMapping() { munmap(pages_.data(), pages_.size()); }

  [[nodiscard]] std::size_t size() const { return pages_.size(); }

  /// A new array that keeps this object alive.
  [[nodiscard]] nb::ndarray<nb::numpy, std::uint8_t> array() {
    return {pages_.data(), {pages_.size()}, nb::find(this)};
  }

 private:
  std::span<std::byte> pages_;
};

/// The loan lasts as long as the array, and any view of it. None unless the pages are idle.
nb::object lend_array(const gpu::PinnedPages& pages) {
  const std::shared_ptr<Buffer> loan = pages.lend();
  if (!loan) return nb::none();
  return to_array(loan->data(), nb::dtype<std::uint8_t>(), std::array{loan->size()}, loan);
}

template <gpu::PinnedPages::State state>
bool has_state(const gpu::PinnedPages& pages) {
  return pages.state() == state;
}

}  // namespace

void bind_shared_memory(nanobind::module_& module) {
  const nb::call_guard<WithoutGil> unlocked;
  module.def("new_memory_file", new_memory_file);
  nb::class_<FileMapping>(module, "FileMapping")
      .def(nb::init<int, std::size_t>())
      .def_prop_ro("size", &FileMapping::size)
      .def("array", &FileMapping::array);

  using gpu::PinnedPages;
  module.def("poll_pinned_pages", gpu::poll_pinned_pages, unlocked);
  module.def("set_thread_is_capturing", gpu::set_thread_is_capturing);
  nb::class_<PinnedPages>(module, "PinnedPages")
      .def_static("map", &PinnedPages::map, unlocked)
      .def_prop_ro("size", &PinnedPages::size)
      .def_prop_ro("is_idle", has_state<PinnedPages::State::idle>)
      .def_prop_ro("is_retired", has_state<PinnedPages::State::retired>)
      .def("lend", lend_array);
}

}  // namespace shard::python
