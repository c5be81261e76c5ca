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

template <class T>
T get(const nb::dict& settings, const char* name) {
  return nb::cast<T>(settings[name]);
}

nb::object to_exception(const Error& error, bool is_timeout = false);

nb::dict to_sample(const SampleChunk& chunk, std::size_t sample);
/// A float64 array with a row for each sample, and a column for each member of MediaInfo. The
/// duration of a sample without media is NaN.
nb::object to_media_table(std::span<const std::optional<MediaInfo>> samples);
/// An int64 array of heights and widths.
nb::object to_sizes(std::span<const ImageSize> sizes);

/// What a batch holds besides its keys and what was decoded.
struct BatchContent {
  std::vector<std::string> fields;  ///< As bytes. If the loader parses `cls`, as its digits.
  bool has_labels = false;
  bool has_datasets = false;
  bool has_seeds = false;
};

nb::dict to_batch(const loading::LoadedBatch& batch, const loading::LoaderCoreOptions& options,
                  const BatchContent& content);

}  // namespace shard::python
