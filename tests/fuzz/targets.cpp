// The fuzz targets: for each parser, a property that must hold for any input.
#include "targets.h"

#include <algorithm>
#include <sstream>

#include "formats/archive/zip.h"
#include "formats/common/crc32c.h"
#include "formats/common/text.h"
#include "formats/image/exif.h"
#include "formats/index/index.h"
#include "formats/json/inspect.h"
#include "formats/labels/annotations.h"
#include "formats/labels/coordinates.h"
#include "formats/labels/transform.h"
#include "formats/lmdb/schemes.h"
#include "formats/manifest/counts.h"
#include "formats/manifest/manifest.h"
#include "formats/mds/mds.h"
#include "formats/media/recording.h"
#include "formats/recordio/recordio.h"
#include "formats/row/survey.h"
#include "formats/sql/expression.h"
#include "formats/table/corpus_layout.h"
#include "formats/table/encoding.h"
#include "formats/table/layout.h"
#include "formats/tar/scanner.h"
#include "formats/tfrecord/tfrecord.h"
#include "formats/xlsx/workbook.h"
#include "jpeg_oracle.h"
#include "png_oracle.h"

namespace shard::test {
namespace {

class Transcript final : public tar::Visitor {
 public:
  std::string text;

  void on_member(const tar::TarEntry& member) override { text += member.path + member.link; }
  void on_data(Bytes piece) override { text += as_text(piece); }
  void on_member_end() override { text += '|'; }
  void on_fault(tar::Fault fault, std::uint64_t offset) override {
    text += std::to_string(offset) + static_cast<char>(fault);
  }
};

/// Without this, hardly a changed header would get past its checksum.
std::string with_header_checksums(std::string tar) {
  for (std::size_t at = 0; at + tar::block_bytes <= tar.size(); at += tar::block_bytes) {
    if (tar.compare(at + 257, 5, "ustar") != 0) continue;
    tar.replace(at + 148, 8, 8, ' ');
    unsigned sum = 0;
    for (const char c : tar.substr(at, tar::block_bytes)) sum += static_cast<unsigned char>(c);
    for (std::size_t digit = 7; digit-- > 0; sum /= 8)
      tar[at + 148 + digit] = static_cast<char>('0' + (sum % 8));
  }
  return tar;
}

bool tar_reads_alike_in_any_pieces(std::string_view input) {
  const std::string archive = with_header_checksums(std::string(input));
  const auto scan = [&](std::size_t step) {
    Transcript transcript;
    tar::Scanner scanner(transcript);
    for (std::size_t at = 0; at < archive.size(); at += step)
      scanner.feed(as_bytes(std::string_view(archive).substr(at, step)));
    scanner.finish();
    return transcript.text;
  };
  return scan(tar::block_bytes) == scan(archive.size());
}

ReadAt reader_of(std::string_view input) {
  return [input](std::uint64_t offset, std::size_t bytes) {
    return std::string(input.substr(std::min<std::uint64_t>(offset, input.size()), bytes));
  };
}

bool zip_stays_within_itself(std::string_view input) {
  const ReadAt read = reader_of(input);
  std::size_t entries = 0;
  zip::read_directory(read, input.size(), [&](zip::ZipEntry& entry) {
    ++entries;
    zip::data_offset(entry, read(entry.header_offset, entry.header_bytes()));
    zip::with_slashes(entry.name);
  });
  return entries <= input.size();
}

bool index_keeps_members_in_its_shard(std::string_view input) {
  std::string encoded(input.substr(0, input.size() - std::min<std::size_t>(input.size(), 4)));
  put(encoded, crc32c(as_bytes(encoded)));
  const Index index(std::move(encoded));
  for (std::size_t sample = 0; sample < index.samples(); ++sample) {
    for (const std::size_t member : index.members_of(sample)) {
      hash64(index.source(sample, member).append(index.key(sample)).append(index.field(member)));
      hash64(index.seek_points(member));
      hash64(index.decoded_value(member).value_or(""),
             index.image(member).value_or(IndexedImage()).width);
      const Extent extent = index.extent(member);
      const std::uint64_t end = index.head().shard_bytes;
      if (extent.offset < index.start_of(sample) || extent.offset > end ||
          extent.size > end - extent.offset)
        return false;
    }
  }
  return true;
}

bool manifest_survives_rewriting(std::string_view input) {
  is_foreign_manifest(input);
  parse_skip(input);
  parse_download_count(input);
  Manifest manifest = parse_manifest(input);
  manifest.has_later_keys = false;
  encode_count_files(manifest);
  return parse_manifest(encode_manifest(manifest)) == manifest;
}

bool table_rows_advance(std::string_view input) {
  sniff_encoding(input);
  const std::string text = name_as_utf8(input);
  const csv::TableLayout layout = csv::sniff_layout(text, true, {});
  csv::CsvRecord record;
  for (std::string_view rest = std::string_view(text).substr(layout.lead.bytes); !rest.empty();) {
    const std::size_t bytes = csv::parse_record(rest, true, layout.dialect, record).value().bytes;
    if (bytes == 0 || bytes > rest.size()) return false;
    csv::has_swallowed_rows(rest.substr(0, bytes), layout.dialect, layout.names.size());
    rest.remove_prefix(bytes);
  }
  return true;
}

bool corpus_header_is_within_it(std::string_view input) {
  const csv::TableLayout layout = csv::sniff_corpus_layout(input, true, {});
  csv::has_joined_rows(input, layout.dialect, layout.names.size());
  return layout.lead.bytes <= input.size();
}

/// The input has the parts of a workbook, each as its path, a line break, its content and a NUL.
bool workbook_reads_alike_twice(std::string_view input) {
  const auto find_part = [&](const std::string& path) -> xlsx::PartReader {
    const std::size_t at = input.find(path + '\n');
    if (at == std::string_view::npos) return {};
    std::string_view part = input.substr(at + path.size() + 1);
    part = part.substr(0, part.find('\0'));
    return [part](std::uint64_t offset, std::size_t bytes) {
      return std::string(part.substr(std::min<std::uint64_t>(offset, part.size()), bytes));
    };
  };
  const auto hash_of_csv = [&] {
    std::uint64_t hash = 0;
    xlsx::write_as_csv(find_part, [&](std::string_view piece) { hash = hash64(piece, hash); });
    return hash;
  };
  const std::uint64_t first = hash_of_csv();
  return hash_of_csv() == first;
}

bool typing_only_adds_to_an_expression(std::string_view input) {
  std::string_view rest = input;
  for (const char c : sql::type_expression(input).text)
    rest.remove_prefix(rest.starts_with(c) ? 1 : 0);
  return rest.empty();
}

bool labels_stay_json(std::string_view input) {
  labels::parse_yolo(input);
  labels::parse_json_scene(input);
  json::types_in(input);
  json::look_up(input, std::vector<std::string>{"annotator", "a.b", "lead_time"});
  bool holds = true;
  std::istringstream text{std::string(input)};
  json::read_records(text, static_cast<json::JsonShape>(input.size() % 3),
                     [&](json::JsonRecord& record) {
                       labels::flatten_label_studio_row(record.members);
                       return holds = json::is_valid(json::encode_object(record.members));
                     });
  if (holds) labels::parse_json_scene(input, /*with_masks=*/true);
  return holds;
}

/// Extents in an index are worked out from where these views lie.
bool cells_lie_in(std::string_view record, row::Row& row) {
  row::take_own_columns(row);
  row::Survey survey;
  survey.add(row);
  survey.name_fields(row);
  return std::ranges::all_of(row.cells, [&](const row::Cell& cell) {
    return cell.stored.begin() >= record.begin() && cell.stored.end() <= record.end();
  });
}

bool example_has_views_of_itself(std::string_view input) {
  row::Row row;
  tfrecord::parse_example(input, row);
  return cells_lie_in(input, row);
}

/// The input is a description of columns, a NUL, and a sample.
bool mds_sample_has_views_of_itself(std::string_view input) {
  mds::begins_as_shard(input);
  keeps_contract([](std::string_view text) { return mds::parse_index(text).empty(); }, input);
  const std::string_view config = input.substr(0, input.find('\0'));
  const std::string_view sample = input.substr(std::min(config.size() + 1, input.size()));
  row::Row row;
  mds::parse_sample(sample, mds::parse_config(config), row);
  return cells_lie_in(sample, row);
}

/// A shard that arrives in pieces, and what a decoder makes of it.
struct RecordTranscript final : RecordStream {
  std::string_view shard;
  std::size_t offset = 0;
  std::size_t arrived = 0;
  bool is_abandoned = false;
  bool has_views_of_itself = true;
  std::string text;

  std::optional<std::string_view> peek(std::uint64_t size) override {
    return size <= arrived - offset ? std::optional(shard.substr(offset, size)) : std::nullopt;
  }
  std::optional<std::string_view> peek_claimed(std::uint64_t size) override { return peek(size); }
  void advance(std::size_t size) override { offset += size; }
  void deliver(std::string_view record, const std::function<void(row::Row&)>& parse) override try {
    row::Row row;
    parse(row);
    has_views_of_itself = cells_lie_in(record, row) && has_views_of_itself;
    for (const row::Cell& cell : row.cells) text.append(cell.name).append(cell.content());
  } catch (const FormatError& error) {
    text += error.what();
  }
  void report_damaged_record(const char* code, const std::string& /*what*/) override {
    text += code;
  }
  bool abandon(const char* code, const std::string& /*what*/) override {
    text += code;
    is_abandoned = true;
    return false;
  }
  void remark(Severity /*severity*/, const char* /*code*/, const std::string& what) override {
    text += what;
  }
};

/// The input is a shard. From its last NUL on, it is also tried as the index.
bool recordio_reads_alike_in_any_pieces(std::string_view input) {
  const auto decode = [&](std::size_t piece_bytes) {
    RecordTranscript stream;
    stream.shard = input;
    const std::unique_ptr<RecordDecoder> decoder = recordio::make_decoder();
    while (stream.arrived < input.size()) {
      stream.arrived = std::min(stream.arrived + piece_bytes, input.size());
      while (!stream.is_abandoned && decoder->step(stream)) {
      }
    }
    if (!stream.is_abandoned) decoder->finish(stream);
    return std::pair(stream.text, stream.has_views_of_itself);
  };
  const auto whole = decode(input.size());
  if (!whole.second || whole != decode(1 + (input.size() % 50))) return false;
  const std::string_view index = input.substr(input.rfind('\0') + 1);
  return recordio::summarize_index(reader_of(index), reader_of(input)).hints.records <=
         index.size();
}

/// No cycle or shared page may make reading endless. Without an error, the count must be right.
bool lmdb_gives_no_more_rows_than_fit(std::string_view input) {
  const auto reader = lmdb::open_database(reader_of(input), input.size(), "db");
  std::size_t rows = 0;
  for (std::string piece; reader->read_records(piece); piece.clear()) {
    for (std::string_view rest = piece; !rest.empty(); ++rows) {
      const std::optional<std::uint64_t> length = tfrecord::parse_header(rest);
      if (!length || rows > input.size()) return false;
      rest.remove_prefix(tfrecord::header_bytes + *length + tfrecord::footer_bytes);
    }
  }
  return rows == reader->rows();
}

bool walk_accepts_no_more_than_libjpeg(std::string_view input) {
  if (progressive_walk_accepts(input)) return libjpeg_accepts(input);
  const bool accepted = walk_accepts(input);
  return accepted == decoder_accepts(input) && (!accepted || libjpeg_accepts(input)) &&
         seek_points_are_harmless(input);
}

bool orientation_is_one_of_eight(std::string_view input) {
  return parse_exif(input).value_or(Orientation()).tag - 1 < 8 && parse_xmp(input).tag - 1 < 8;
}

/// The input is a field, a line break, and the member.
bool rotating_misaligns_no_less_than_resizing(std::string_view input) {
  const std::string_view content = input.substr(input.find('\n') + 1);
  const labels::SideMember member{input.substr(0, input.find('\n')), content.size(), content};
  const auto found = [&](bool rotates) {
    return labels::find_coordinates({&member, 1}, {64, 48, rotates}).misalignment;
  };
  return found(true) >= found(false);
}

/// The input is a field, a line break, and the member.
bool annotations_get_the_new_size(std::string_view input) {
  const auto open = [&](std::string_view text) {
    return labels::open_annotation({input.substr(0, input.find('\n')), text.size(), text}, true);
  };
  const std::string_view content = input.substr(input.find('\n') + 1);
  labels::parse_voc(content);
  const auto annotation = open(content);
  if (!annotation) return true;
  const Orientation rotation{static_cast<std::uint32_t>(1 + (input.size() % 8))};
  const labels::FrameSize from{64, 48};
  const auto to = rotation.swaps_axes() ? labels::FrameSize{21, 28} : labels::FrameSize{28, 21};
  const std::optional<std::string> text = annotation->transform({from, rotation, to}).text;
  if (!text) return true;
  const auto again = open(*text);
  return again && (annotation->stated_size() != from || again->stated_size() == to);
}

bool media_reads_alike_in_any_pieces(std::string_view input) {
  const auto verdict_in = [&](std::size_t piece_bytes) {
    recording::RecordingChecker checker(input.size());
    for (std::size_t at = 0; at < input.size(); at += piece_bytes)
      checker.feed(input.substr(at, piece_bytes));
    const auto& [condition, detail, info] = checker.verdict();
    return std::tuple(condition, detail, info);
  };
  return verdict_in(input.size() + 1) == verdict_in(1 + (input.size() % 300));
}

}  // namespace

const std::map<std::string_view, FuzzTarget>& fuzz_targets() {
  static const std::map<std::string_view, FuzzTarget> targets{
      {"annotations", annotations_get_the_new_size},
      {"coordinates", rotating_misaligns_no_less_than_resizing},
      {"corpus", corpus_header_is_within_it},
      {"exif", orientation_is_one_of_eight},
      {"index", index_keeps_members_in_its_shard},
      {"jpeg", walk_accepts_no_more_than_libjpeg},
      {"labels", labels_stay_json},
      {"lmdb", lmdb_gives_no_more_rows_than_fit},
      {"manifest", manifest_survives_rewriting},
      {"mds", mds_sample_has_views_of_itself},
      {"media", media_reads_alike_in_any_pieces},
      {"png", png_accepts_no_more_than_libpng},
      {"recordio", recordio_reads_alike_in_any_pieces},
      {"sql", typing_only_adds_to_an_expression},
      {"table", table_rows_advance},
      {"tar", tar_reads_alike_in_any_pieces},
      {"tfrecord", example_has_views_of_itself},
      {"xlsx", workbook_reads_alike_twice},
      {"zip", zip_stays_within_itself}};
  return targets;
}

bool keeps_contract(const FuzzTarget& target, std::string_view input) try {
  return target(input);
} catch (const FormatError&) {
  return true;
}

}  // namespace shard::test
