// Digester: a 128-bit hash (XXH3) of content, for finding exact duplicates.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

struct XXH3_state_s;

namespace shard {

/// Collisions do not happen by chance, though they can be constructed.
using Digest = std::array<std::uint64_t, 2>;

class Digester {
 public:
  Digester();

  /// Hashes the size of the next part, so that the boundaries of parts count too.
  void begin_part(std::uint64_t size);
  void add(std::string_view bytes);
  [[nodiscard]] Digest digest() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

}  // namespace shard
