// The hashes that S3 and its credentials need, in the spellings that they use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace shard::web {

std::string md5_hex(std::string_view bytes);
std::string sha1_hex(std::string_view bytes);
std::string sha256_hex(std::string_view bytes);
/// Returns 32 raw bytes.
std::string hmac_sha256(std::string_view key, std::string_view text);
std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);

/// As in `x-amz-checksum-crc32c`: the base64 of four big-endian bytes.
std::string encode_crc(std::uint32_t crc);
/// Nothing for other text, such as a checksum of parts, which ends in `-N`.
std::optional<std::uint32_t> parse_crc(std::string_view text);

}  // namespace shard::web
