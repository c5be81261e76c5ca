// The text in which the C++ Loader saves its position, with the settings that decide the order.
#pragma once

#include "loader/prefetcher.h"

namespace shard::loading {

std::string save_state(const LoaderCore& loader, const EpochStart& position);

/// The position in terms of this loader's world size and batch size. Throws a usage Error.
EpochStart restore_state(const LoaderCore& loader, std::string_view text);

}  // namespace shard::loading
