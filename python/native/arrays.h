// Wraps a batch's memory in arrays for Python, on the host or on a GPU. Both need the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <span>

#include "loader/device_batch.h"

namespace shard::python {

namespace nb = nanobind;

/// A NumPy array that keeps `owner` alive.
nb::object to_array(void* data, nb::dlpack::dtype type, std::span<const std::size_t> shape,
                    std::shared_ptr<void> owner);

/// A shardpack.DeviceArray, for `data` in `block`.
nb::object to_device_array(void* data, nb::dlpack::dtype type, std::span<const std::size_t> shape,
                           std::shared_ptr<loading::DeviceBlock> block);

void bind_device_memory(nb::module_& module);

}  // namespace shard::python
