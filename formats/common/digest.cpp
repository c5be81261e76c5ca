// Computes Digester's 128-bit content hash with xxHash.
#include "formats/common/digest.h"

#include <xxhash.h>

namespace shard {

Digester::Digester()
    : state_(XXH3_createState(), [](XXH3_state_t* state) { XXH3_freeState(state); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(state_.get());
}

void Digester::begin_part(std::uint64_t size) {
  XXH3_128bits_update(state_.get(), &size, sizeof size);
}

void Digester::add(std::string_view bytes) {
  XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
}

Digest Digester::digest() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return {hash.high64, hash.low64};
}

}  // namespace shard
