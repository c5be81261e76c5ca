// Class files: reads the list of classes that --classes names.
#pragma once

#include "formats/table/class_names.h"
#include "source/files/text_file.h"

namespace shard::table {

inline constexpr std::size_t max_classes = 10'000'000;

/// The classes in the file's order and in NFC. Adds a note on how the file was read, unless it is
/// one name on each line. Throws Error.
std::vector<ClassEntry> read_class_entries(const Path& path, const TextContext& context);
std::vector<ClassEntry> read_class_entries(FileRange stored, const TextContext& context);

/// The name of each number from 0, for labels that are numbers already. Throws Error.
std::vector<std::string> read_class_file(const Path& path, const TextContext& context);

}  // namespace shard::table
