// Class files: reads the list of class names that --classes gives.
#pragma once

#include "source/files/text_file.h"

namespace shard::table {

inline constexpr std::size_t max_classes = 10'000'000;

/// The names, in order and in NFC, from a file of one on each line or a JSON list. Throws Error.
std::vector<std::string> read_class_file(const Path& path, const TextContext& context);

}  // namespace shard::table
