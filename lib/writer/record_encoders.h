// What TFRecord and MDS put around a sample's values.
#pragma once

#include "writer/shard_writer.h"

namespace shard {

/// A member as a record holds it.
struct Value {
  const MemberData* member = nullptr;
  std::optional<std::int64_t> number;  ///< If it is stored as one.
  std::string lead;                    ///< What comes before it. These two are a framer's to set.
  std::string encoded;                 ///< The number's bytes.
};

/// For one shard. Calls throw Error for what the format cannot hold.
class RecordEncoder {
 public:
  /// `most_samples` may come.
  static std::unique_ptr<RecordEncoder> make(const OutputFormat& target,
                                             std::uint64_t most_samples);

  virtual ~RecordEncoder() = default;

  /// Returns what follows the last value.
  virtual std::string frame(std::string_view key, std::span<Value> values) = 0;
  /// Called once all that is written, with its checksum and where it lies. Returns what closes it.
  virtual std::string close(std::uint32_t crc, std::uint64_t begin, std::uint64_t end) = 0;

  /// The shard's first bytes. Their number is known from the start, and their content at the end.
  [[nodiscard]] virtual std::size_t head_bytes() const { return 0; }
  [[nodiscard]] virtual std::string head() const { return {}; }
};

}  // namespace shard
