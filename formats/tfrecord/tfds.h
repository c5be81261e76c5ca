// Reads what TFDS's features.json says about the columns of its TFRecords.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace shard::tfrecord {

inline constexpr std::string_view tfds_features_name = "features.json";

/// The columns of the type uint64. None if `features` is not such a file.
std::set<std::string> unsigned_columns(std::string_view features);

}  // namespace shard::tfrecord
