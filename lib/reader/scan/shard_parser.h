// ShardParser: finds the samples and the damage in a shard's uncompressed bytes.
#pragma once

#include <functional>
#include <span>

#include "formats/row/survey.h"
#include "formats/tar/scanner.h"
#include "reader/locate/locate.h"

namespace shard {

struct ScannedMember {
  std::string_view field;
  Extent extent;            ///< Without an index, has checksums only if the consumer wants them.
  std::string payload;      ///< Filled if the consumer wants it. The consumer may move from it.
  bool is_decoded = false;  ///< `payload` always holds a decoded value, such as digits.
  /// In other tools' shards of rows: the column, which several members may share.
  std::string_view column;

  [[nodiscard]] std::uint64_t size() const { return is_decoded ? payload.size() : extent.size; }
};

struct ScannedSample {
  std::string_view key;
  std::uint64_t offset = 0;  ///< Of the sample's first header.
  std::uint64_t end = 0;
  std::span<ScannedMember> members;
  /// The shard's index, if it has one, and the sample's number in it.
  const Index* index = nullptr;
  std::size_t number = 0;

  /// The file that a member came from. Empty if it was generated; `KEY.FIELD` if that is unknown.
  [[nodiscard]] std::string source_of(std::size_t member) const {
    std::string path;
    get_source(member, path);
    return path;
  }
  /// The same, into a string whose memory is reused.
  void get_source(std::size_t member, std::string& path) const {
    if (index != nullptr) {
      index->get_source(number, index->first_member(number) + member, path);
    } else {
      assign_text(path, key, ".", members[member].field);
    }
  }
};

/// What can be saved of a damaged sample.
enum class Salvage : std::uint8_t {
  payloads,  ///< All payloads match their checksums.
  perhaps,   ///< The members look intact, but other members may be lost.
  nothing,
};

/// The callbacks of a scan. Any may be empty.
struct SampleConsumer {
  /// Gets each sample that shows no damage. The views are valid during the call only.
  std::function<void(const ScannedSample&)> take;
  std::function<bool(const ScannedMember&)> wants_payload;
  /// Called only without an index, since our own headers are all alike.
  std::function<void(const tar::TarEntry&)> on_header;
  std::function<void()> on_trailing_global_header;
  /// Gets the samples that `take` does not get, if their keys are known.
  std::function<void(const ScannedSample&, Salvage)> on_damaged;
  /// Gets all uncompressed bytes, before the samples in them.
  std::function<void(Bytes)> on_bytes;
  bool wants_checksums = false;
  /// Gets the path of each junk file in a tar without an index. It belongs to no sample.
  std::function<void(std::string_view)> on_junk;
  /// Gets the key of each row that holds no value. It counts as intact, but `take` does not get it.
  std::function<void(std::string_view)> on_empty_row;
  /// Gets each row of a shard without an index in place of `take`, with its columns as they are.
  std::function<void(const row::Row&)> on_row;
  /// From survey_columns(). If null, a column's field follows from the shard's rows so far.
  const row::Survey* columns = nullptr;
  /// The consumer compares payloads with the index itself, so they pass as intact. This holds only
  /// for an uncompressed tar of our own that has its index.
  bool verifies_payloads = false;
  /// Gets each payload in pieces, with their offsets in it, before `take` gets its sample. A
  /// payload that is fetched again starts over from 0.
  std::function<void(const ScannedMember&, std::uint64_t, std::string_view)> on_piece;
};

struct SampleCounts {
  std::uint64_t intact = 0;
  std::uint64_t damaged = 0;  ///< Present, but faulty or impossible to verify.
  std::uint64_t lost = 0;     ///< Listed in a manifest or count file, but absent.

  SampleCounts& operator+=(const SampleCounts& other) {
    intact += other.intact;
    damaged += other.damaged;
    lost += other.lost;
    return *this;
  }
};

struct ParseResult {
  std::uint64_t intact = 0;
  std::uint64_t damaged = 0;
  std::uint64_t bytes = 0;
  std::uint32_t crc = 0;  ///< Of all bytes, if one is on record or the consumer wants checksums.
};

/// The referenced objects must outlive the parser.
struct ParseContext {
  const ShardFile& shard;
  FindingLog& findings;
  const SampleConsumer& consumer;
  std::uint64_t memory_bytes = 0;  ///< A record is held whole, and may be no larger.
  /// The shard's bytes, if they come from a store as they are. Damaged ones are then fetched again.
  const ReadableFile* remote = nullptr;
};

class ShardParser {
 public:
  explicit ShardParser(const ParseContext& context)
      : shard_(context.shard), findings_(context.findings), consumer_(context.consumer) {}
  virtual ~ShardParser() = default;
  /// Takes the shard's next bytes. Every call but the last must bring whole tar blocks.
  virtual void feed(Bytes bytes) = 0;
  virtual ParseResult finish() = 0;
  /// Counts the samples that have been parsed completely.
  [[nodiscard]] SampleCounts so_far() const { return {result_.intact, result_.damaged}; }
  /// Whether damage was found. The finding may be added only in finish().
  [[nodiscard]] bool saw_fault() const { return has_faults_; }

 protected:
  void add_error(const char* code, const Location& where, const std::string& text) {
    findings_.add(Severity::error, code, where, text);
  }

  const ShardFile& shard_;
  FindingLog& findings_;
  const SampleConsumer& consumer_;
  ParseResult result_;
  std::vector<ScannedMember> members_;  ///< Of the current sample.
  bool has_faults_ = false;
};

/// Compares every header, payload and padding with the index. This parser cannot lose its position,
/// so it names every damaged sample.
std::unique_ptr<ShardParser> make_indexed_parser(const ParseContext& context, const Index& index);

/// Follows the tar's own headers, and groups members as the webdataset package does.
std::unique_ptr<ShardParser> make_tar_parser(const ParseContext& context);

/// Parses the records of every format but tar.
std::unique_ptr<ShardParser> make_record_parser(const ParseContext& context);

/// The indexed parser if there is an index, and otherwise the parser for the shard's format.
inline std::unique_ptr<ShardParser> make_parser(const ParseContext& context, const Index* index) {
  if (index != nullptr) return make_indexed_parser(context, *index);
  return context.shard.type.is_tar() ? make_tar_parser(context) : make_record_parser(context);
}

/// A member and a sample as the index describes them, with no payload read.
ScannedMember indexed_member(const Index& index, std::size_t member);
ScannedSample indexed_sample(const Index& index, std::size_t sample,
                             std::span<ScannedMember> members);
/// Visits the samples from `first` on in the same form.
void visit_indexed(const Index& index, const std::function<void(const ScannedSample&)>& visit,
                   std::size_t first = 0);

}  // namespace shard
