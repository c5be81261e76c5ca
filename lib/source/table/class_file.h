#pragma once

#include "source/files/text_file.h"

namespace shard::table {

inline constexpr std::size_t max_classes = 10'000'000;

/// The names in a file of one to a line, or in a JSON list, in order and in NFC. Throws Error.
std::vector<std::string> read_class_file(const Path& path, const TextContext& context);

}  // namespace shard::table
