// MXNet RecordIO, which is only read: records of labels and an image, and the `.idx` beside them.
//
// A record is one or more parts. A part is the magic number, a word with the kind of part in its
// top 3 bits and a length in the rest, the data, and padding to 4 bytes. The writer ends a part
// wherever the data has the magic number at a multiple of 4, and leaves that number out. Nothing
// has a checksum.
#pragma once

#include "formats/shard/record_codec.h"

namespace shard::recordio {

inline constexpr std::string_view magic = "\x0a\x23\xd7\xce";
inline constexpr std::size_t part_header_bytes = 8;
/// Above this, a float32 label cannot hold every integer.
inline constexpr std::uint64_t max_exact_label = 1 << 24;

enum class PartKind : std::uint8_t { whole, first, middle, last };

struct PartHeader {
  PartKind kind = PartKind::whole;
  std::uint32_t length = 0;

  [[nodiscard]] bool begins_record() const { return kind <= PartKind::first; }
  [[nodiscard]] bool ends_record() const {
    return kind == PartKind::whole || kind == PartKind::last;
  }
  /// With the header and the padding.
  [[nodiscard]] std::uint64_t stored_bytes() const {
    return part_header_bytes + round_up(length, 4);
  }
};

/// Nothing unless `bytes` begin with a part's header.
std::optional<PartHeader> parse_part_header(std::string_view bytes);
bool begins_as_shard(std::string_view start);

/// The data of a record, as `mxnet.recordio.pack` writes it.
struct LabelledRecord {
  std::vector<float> labels;  ///< At least one.
  std::uint64_t id = 0;
  std::uint64_t id2 = 0;
  std::string_view payload;

  /// InsightFace's header and identity records hold a range of keys, and no image.
  [[nodiscard]] bool is_key_range() const { return payload.empty() && labels.size() == 2; }
  /// If this can be InsightFace's record 0: the key after that of the last image.
  [[nodiscard]] std::optional<std::uint64_t> end_of_images() const;
};

/// Nothing if `data` is too short for its labels. The payload is a view of `data`.
std::optional<LabelledRecord> parse_labelled(std::string_view data);

/// What a `.idx` file, and the record that it gives the key 0, say of a shard.
struct IndexSummary {
  RecordHints hints;
  std::uint64_t samples = 0;
  bool is_count_from_header = false;
};

/// Reads the index in pieces, and a few records of the shard. Throws FormatError for an index that
/// is not lines of a key and an offset.
IndexSummary summarize_index(const ReadAt& index, const ReadAt& shard);

std::unique_ptr<RecordDecoder> make_decoder();

}  // namespace shard::recordio
