// Implements ShardHasher with xxHash, and with Nettle for MD5, SHA-1, SHA-2 and SHA-3.
#include "formats/mds/hashes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nettle/nettle-meta.h>
#include <xxhash.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace shard::mds {
namespace {

std::string in_hex(XXH32_hash_t hash) { return fmt::format("{:08x}", hash); }
std::string in_hex(XXH64_hash_t hash) { return fmt::format("{:016x}", hash); }
std::string in_hex(XXH128_hash_t hash) { return in_hex(hash.high64) + in_hex(hash.low64); }

template <auto Create, auto Free, auto Reset, auto Update, auto Finish>
ShardHasher xxhash_hasher(const std::string& name) {
  using State = std::remove_pointer_t<decltype(Create())>;
  const std::shared_ptr<State> state(Create(), Free);
  if (!state) throw std::bad_alloc();
  Reset(state.get(), 0);
  return {name, [state](Bytes bytes) { Update(state.get(), bytes.data(), bytes.size()); },
          [state] { return in_hex(Finish(state.get())); }};
}

ShardHasher nettle_hasher(const std::string& name, const nettle_hash* hash) {
  const auto state = std::make_shared<std::vector<std::max_align_t>>(
      (hash->context_size / sizeof(std::max_align_t)) + 1);
  hash->init(state->data());
  return {name,
          [state, hash](Bytes bytes) {
            hash->update(state->data(), bytes.size(),
                         reinterpret_cast<const std::uint8_t*>(bytes.data()));
          },
          [state, hash] {
            std::vector<std::uint8_t> digest(hash->digest_size);
            hash->digest(state->data(), digest.size(), digest.data());
            return fmt::format("{:02x}", fmt::join(digest, ""));
          }};
}

}  // namespace

std::optional<ShardHasher> ShardHasher::for_any_of(
    const std::map<std::string, std::string>& hashes) {
  if (hashes.contains("xxh3_64")) {
    return xxhash_hasher<XXH3_createState, XXH3_freeState, XXH3_64bits_reset_withSeed,
                         XXH3_64bits_update, XXH3_64bits_digest>("xxh3_64");
  }
  for (const char* name : {"xxh3_128", "xxh128"}) {
    if (!hashes.contains(name)) continue;
    return xxhash_hasher<XXH3_createState, XXH3_freeState, XXH3_128bits_reset_withSeed,
                         XXH3_128bits_update, XXH3_128bits_digest>(name);
  }
  if (hashes.contains("xxh64")) {
    return xxhash_hasher<XXH64_createState, XXH64_freeState, XXH64_reset, XXH64_update,
                         XXH64_digest>("xxh64");
  }
  if (hashes.contains("xxh32")) {
    return xxhash_hasher<XXH32_createState, XXH32_freeState, XXH32_reset, XXH32_update,
                         XXH32_digest>("xxh32");
  }
  for (const auto& [name, stated] : hashes) {
    if (const nettle_hash* hash = nettle_lookup_hash(name.c_str()))
      return nettle_hasher(name, hash);
  }
  return std::nullopt;
}

}  // namespace shard::mds
