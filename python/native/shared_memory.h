// bind_shared_memory(): adds the calls that create and pin the memory of transformed batches.
#pragma once

#include <nanobind/nanobind.h>

namespace shard::python {

void bind_shared_memory(nanobind::module_& module);

}  // namespace shard::python
