// Numbers as messages show them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shard {

/// `1,281,167`
std::string grouped(std::uint64_t number);

/// `1 shard`, `2,000 shards`, `3 classes`
std::string counted(std::uint64_t number, std::string_view noun);

/// `2.20 GB`, in decimal units.
std::string byte_size(double bytes);
inline std::string byte_size(std::uint64_t bytes) { return byte_size(static_cast<double>(bytes)); }

/// `a, b, c and 7 more`
std::string listed(const std::vector<std::string>& items, std::size_t most = 5);

}  // namespace shard
