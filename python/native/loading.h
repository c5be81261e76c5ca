// bind_loading(): adds the classes behind shardpack.Loader to the native module.
#pragma once

#include "native/convert.h"

namespace shard::python {

/// `_native.Split`: the catalog of one split.
struct BoundSplit {
  std::shared_ptr<const Catalog> catalog;
};

/// Pairs of a code and a message.
nb::list to_warnings(const std::vector<Finding>& findings);

void bind_loading(nb::module_& module);

}  // namespace shard::python
