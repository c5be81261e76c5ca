// Converts the Python Loader's settings about pixels. The Python side has validated the values.
#pragma once

#include "native/convert.h"

namespace shard::python {

loading::DecodeOptions decode_options_of(const nb::dict& settings);

}  // namespace shard::python
