// Computes the hashes of web requests with Nettle.
#include "formats/web/hashes.h"

#include <fmt/format.h>
#include <nettle/base64.h>
#include <nettle/hmac.h>
#include <nettle/md5.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>

#include <array>

#include "formats/common/bytes.h"

namespace shard::web {
namespace {

const std::uint8_t* octets(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

template <class Context>
std::string hex_digest(const nettle_hash& hash, std::string_view bytes) {
  Context context{};
  std::string digest(hash.digest_size, '\0');
  hash.init(&context);
  if (!bytes.empty()) hash.update(&context, bytes.size(), octets(bytes));
  hash.digest(&context, digest.size(), reinterpret_cast<std::uint8_t*>(digest.data()));
  return to_hex(digest);
}

}  // namespace

std::string md5_hex(std::string_view bytes) { return hex_digest<md5_ctx>(nettle_md5, bytes); }
std::string sha1_hex(std::string_view bytes) { return hex_digest<sha1_ctx>(nettle_sha1, bytes); }
std::string sha256_hex(std::string_view bytes) {
  return hex_digest<sha256_ctx>(nettle_sha256, bytes);
}

std::string hmac_sha256(std::string_view key, std::string_view text) {
  hmac_sha256_ctx context{};
  std::string digest(SHA256_DIGEST_SIZE, '\0');
  hmac_sha256_set_key(&context, key.size(), octets(key));
  hmac_sha256_update(&context, text.size(), octets(text));
  hmac_sha256_digest(&context, digest.size(), reinterpret_cast<std::uint8_t*>(digest.data()));
  return digest;
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    hex += {digits[byte / 16], digits[byte % 16]};
  }
  return hex;
}

std::string to_base64(std::string_view bytes) {
  std::string text(BASE64_ENCODE_RAW_LENGTH(bytes.size()), '\0');
  base64_encode_raw(text.data(), bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
  return text;
}

std::string encode_crc(std::uint32_t crc) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(crc >> shift);
  return to_base64(bytes);
}

std::optional<std::uint32_t> parse_crc(std::string_view text) {
  if (text.size() != 8) return std::nullopt;
  std::array<char, 8> bytes{};
  std::size_t count = bytes.size();
  base64_decode_ctx context{};
  base64_decode_init(&context);
  const int is_valid = base64_decode_update(
      &context, &count, reinterpret_cast<std::uint8_t*>(bytes.data()), text.size(), text.data());
  if (is_valid == 0 || count != 4) return std::nullopt;
  return big_endian({bytes.data(), 4});
}

}  // namespace shard::web
