#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace shard {

/// Where something happened. Parts that do not apply are empty. Names are raw bytes.
struct Location {
  std::string path;
  std::string shard;
  std::string key;
  std::optional<std::uint64_t> offset;
};

/// As in `train-000003.tar: byte 81920: key cat/17`.
std::string to_string(const Location& where);

enum class ErrorKind : std::uint8_t {
  usage,      ///< The request cannot be carried out as it stands.
  io,         ///< The system refused or failed.
  data,       ///< The input is at fault.
  cancelled,  ///< Runtime::cancel was set.
};

/// A failed operation. what() gives the place, the cause and the way out.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, Location where, const std::string& message);

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }
  [[nodiscard]] const Location& where() const noexcept { return where_; }

 private:
  ErrorKind kind_;
  Location where_;
};

}  // namespace shard
