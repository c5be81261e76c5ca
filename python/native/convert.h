// Converts the library's values to Python objects. Every function needs the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include "loader/epoch.h"

namespace shard::python {

namespace nb = nanobind;

/// Names are bytes. Invalid UTF-8 is escaped as os.fsdecode() does.
nb::str to_name(std::string_view name);
nb::list to_names(std::span<const std::string> names);
inline std::string from_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

nb::object to_exception(const Error& error, bool is_timeout = false);

nb::dict to_sample(const SampleChunk& chunk, std::size_t sample);
nb::dict to_batch(const loading::LoadedBatch& batch, const loading::LoaderOptions& options,
                  std::span<const std::string> fields);

}  // namespace shard::python
