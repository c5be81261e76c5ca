// Lays out the samples of `shardpack show` as an HTML page.
#pragma once

#include <shard/inspect.h>

namespace shard::cli {

std::string preview_page(const PreviewOptions& options, const PreviewResult& result);

}  // namespace shard::cli
