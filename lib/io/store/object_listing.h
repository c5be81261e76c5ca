// list_objects(): lists everything below a folder of a store, with several requests at once.
#pragma once

#include "io/store/store.h"

namespace shard {

/// Passes each object to `take` once, in pages, from several threads and in no order. Throws Error,
/// or what `take` throws.
void list_objects(const Url& folder, const std::function<void(std::span<const ListedObject>)>& take,
                  std::size_t threads = 16);

}  // namespace shard
