#pragma once

#include "native/convert.h"

namespace shard::python {

/// Python's holder of a catalog.
struct Split {
  std::shared_ptr<const Catalog> catalog;
};

void bind_loading(nb::module_& module);

}  // namespace shard::python
