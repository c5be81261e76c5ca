// Stores a folder of working files as one object, so that it appears in a store whole or not at
// all.
#pragma once

#include "io/file.h"
#include "io/store/object_writer.h"

namespace shard {

/// Takes the files at the top of `folder`. Throws Error.
void upload_folder(const Path& folder, const Url& object, const ObjectWriter::OnBegin& on_begin);

/// Creates `folder`, unless the object is missing. Returns whether it did. The folder is empty if
/// the object is damaged. Throws Error.
bool download_folder(const Url& object, const Path& folder);

/// Copies a range of a file to the end of an object, and returns its CRC32C, continued from `crc`.
std::uint32_t append_range(const File& from, std::uint64_t offset, std::uint64_t bytes,
                           ObjectWriter& to, std::uint32_t crc = 0);

/// Not scratch records: a later release must be able to complete this one's publication.
void put_upload(std::string& out, const Upload& upload);
Upload get_upload(ByteReader& reader);

}  // namespace shard
