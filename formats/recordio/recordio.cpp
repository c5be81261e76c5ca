// Parses the headers of RecordIO's parts and records, and its `.idx` files.
#include "formats/recordio/recordio.h"

#include <fmt/format.h>

#include <cmath>

#include "formats/common/text.h"

namespace shard::recordio {
namespace {

constexpr std::size_t record_header_bytes = 24;

struct IndexLine {
  std::optional<std::uint64_t> key;  ///< MXNet also allows keys that are not numbers.
  std::uint64_t offset = 0;
};

std::optional<IndexLine> parse_index_line(std::string_view line) {
  const std::size_t gap = line.find(line.find('\t') != std::string_view::npos ? '\t' : ' ');
  if (gap == std::string_view::npos) return std::nullopt;
  const std::string_view rest = line.substr(gap + 1);
  const auto offset = parse_unsigned(rest.substr(0, rest.find_first_of("\t \r")));
  if (!offset) return std::nullopt;
  return IndexLine{parse_unsigned(line.substr(0, gap)), *offset};
}

void visit_index_lines(const ReadAt& index, const std::function<void(const IndexLine&)>& visit) {
  constexpr std::size_t piece_bytes = 1 << 20;
  std::uint64_t number = 0;
  for (std::uint64_t offset = 0;;) {
    const std::string piece = index(offset, piece_bytes);
    if (piece.empty()) return;
    std::string_view rest = piece;
    // The last line of a full piece is read again with the next piece.
    if (const std::size_t last = rest.rfind('\n');
        piece.size() == piece_bytes && last != std::string_view::npos)
      rest = rest.substr(0, last + 1);
    offset += rest.size();
    while (!rest.empty()) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      ++number;
      if (line.empty() || line == "\r") continue;
      const std::optional<IndexLine> parsed = parse_index_line(line);
      if (!parsed) throw FormatError(fmt::format("line {} is not a key and an offset", number));
      visit(*parsed);
    }
  }
}

/// Nothing unless the record at `offset` is a range of keys.
std::optional<LabelledRecord> key_range_at(const ReadAt& shard, std::uint64_t offset) {
  constexpr std::size_t bytes = part_header_bytes + record_header_bytes + (2 * sizeof(float));
  const std::string stored = shard(offset, bytes);
  const std::optional<PartHeader> part = parse_part_header(stored);
  if (!part || part->kind != PartKind::whole || part_header_bytes + part->length != stored.size())
    return std::nullopt;
  auto record = parse_labelled(std::string_view(stored).substr(part_header_bytes));
  if (!record || !record->is_key_range()) return std::nullopt;
  record->payload = {};
  return record;
}

/// For more images than a float32 can count, as Glint360K has. `end` may have been rounded, so the
/// records near it are looked at.
std::uint64_t count_images(const ReadAt& index, const ReadAt& shard, std::uint64_t end) {
  const std::uint64_t margin = end / max_exact_label;
  std::uint64_t images = 0;
  visit_index_lines(index, [&](const IndexLine& line) {
    const std::uint64_t key = line.key.value_or(0);
    if (key == 0 || key > end + margin) return;
    if (key < end - margin || !key_range_at(shard, line.offset)) ++images;
  });
  return images;
}

}  // namespace

std::optional<PartHeader> parse_part_header(std::string_view bytes) {
  constexpr unsigned length_bits = 29;
  if (bytes.size() < part_header_bytes || !bytes.starts_with(magic)) return std::nullopt;
  const auto word = load<std::uint32_t>(&bytes[magic.size()]);
  const auto kind = static_cast<PartKind>(word >> length_bits);
  if (kind > PartKind::last) return std::nullopt;
  return PartHeader{kind, word & ((1U << length_bits) - 1)};
}

bool begins_as_shard(std::string_view start) {
  const std::optional<PartHeader> part = parse_part_header(start);
  return part && part->begins_record();
}

std::optional<std::uint64_t> LabelledRecord::end_of_images() const {
  const float end = labels.front();
  if (!is_key_range() || std::trunc(end) != end || end < 1 || end > 0x1p40F) return std::nullopt;
  return static_cast<std::uint64_t>(end);
}

std::optional<LabelledRecord> parse_labelled(std::string_view data) {
  if (data.size() < record_header_bytes) return std::nullopt;
  ByteReader reader(data);
  const auto count = reader.get<std::uint32_t>();
  const auto label = std::bit_cast<float>(reader.get<std::uint32_t>());
  LabelledRecord record{.id = reader.get<std::uint64_t>(), .id2 = reader.get<std::uint64_t>()};
  if (count > reader.size() / sizeof(float)) return std::nullopt;
  record.labels.resize(std::max(count, 1U), label);
  for (std::uint32_t i = 0; i < count; ++i)
    record.labels[i] = std::bit_cast<float>(reader.get<std::uint32_t>());
  record.payload = reader.rest();
  return record;
}

IndexSummary summarize_index(const ReadAt& index, const ReadAt& shard) {
  std::uint64_t records = 0;
  std::optional<std::uint64_t> header_offset;  // InsightFace's tools write it after the images
  visit_index_lines(index, [&](const IndexLine& line) {
    ++records;
    if (line.key == 0U) header_offset = line.offset;
  });
  const auto header = header_offset ? key_range_at(shard, *header_offset) : std::nullopt;
  const std::optional<std::uint64_t> end = header ? header->end_of_images() : std::nullopt;
  IndexSummary summary{{records, end.has_value()}, records};
  if (!end) return summary;
  summary.is_count_from_header = *end < max_exact_label;
  summary.samples = summary.is_count_from_header ? *end - 1 : count_images(index, shard, *end);
  return summary;
}

}  // namespace shard::recordio
