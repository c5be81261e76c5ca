// The library's values as Python's. All of it needs the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include "loader/epoch.h"

namespace shard::python {

namespace nb = nanobind;

/// Names are bytes. Those that are not UTF-8 are escaped as os.fsdecode() does it.
nb::str to_name(std::string_view name);
nb::list to_names(std::span<const std::string> names);
inline std::string from_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

nb::object to_exception(const Error& error, bool is_stall = false);

nb::dict to_sample(const SampleChunk& chunk, std::size_t sample);
nb::dict to_batch(const loading::Batch& batch, const loading::LoaderOptions& options,
                  std::span<const std::string> fields);

}  // namespace shard::python
