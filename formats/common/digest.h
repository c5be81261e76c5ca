#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

struct XXH3_state_s;

namespace shard {

/// XXH3-128. Contents never agree in it by chance, though they can be made to.
using Digest = std::array<std::uint64_t, 2>;

class Digester {
 public:
  Digester();

  /// Begins a part of so many bytes, so that where the parts end counts too.
  void begin_part(std::uint64_t size);
  void add(std::string_view bytes);
  [[nodiscard]] Digest digest() const;

 private:
  struct Free {
    void operator()(XXH3_state_s* state) const;
  };

  std::unique_ptr<XXH3_state_s, Free> state_;
};

}  // namespace shard
