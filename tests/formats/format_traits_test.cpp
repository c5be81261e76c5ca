// Every row of the FormatTraits table agrees with itself and with the others.
#include "formats/shard/format_traits.h"

#include <set>

#include "formats/common/crc32c.h"
#include "formats/row/survey.h"
#include "support/catch.h"

namespace shard {
namespace {

/// A whole shard in memory, which notes each sample as `key:field=value`.
struct MemoryRecordStream final : RecordStream {
  std::string_view rest;
  std::vector<std::string> seen;

  std::optional<std::string_view> peek(std::uint64_t size) override {
    return size <= rest.size() ? std::optional(rest.substr(0, size)) : std::nullopt;
  }
  std::optional<std::string_view> peek_claimed(std::uint64_t size) override { return peek(size); }
  void advance(std::size_t size) override { rest.remove_prefix(size); }
  void deliver(std::string_view /*record*/, const std::function<void(row::Row&)>& parse) override {
    row::Row row;
    parse(row);
    row::take_own_columns(row);
    row::Survey().name_fields(row);
    for (const row::Cell& cell : row.cells)
      seen.push_back(std::string(*row.key) + ':' + cell.name + '=' + std::string(cell.content()));
  }
  void report_damaged_record(const char* code, const std::string& /*what*/) override {
    seen.emplace_back(code);
  }
  bool abandon(const char* code, const std::string& /*what*/) override {
    seen.emplace_back(code);
    return false;
  }
  void remark(Severity /*severity*/, const char* /*code*/, const std::string& /*what*/) override {}
};

std::vector<std::string> decode_records(const FormatTraits& traits, std::string_view shard) {
  MemoryRecordStream stream;
  stream.rest = shard;
  const std::unique_ptr<RecordDecoder> decoder = traits.make_decoder();
  while (decoder->step(stream)) {
  }
  decoder->finish(stream);
  return stream.seen;
}

TEST_CASE("each format is found again by its name and by each of its suffixes", "[formats]") {
  std::set<unsigned> priorities;
  for (const FormatTraits* traits : all_formats()) {
    CAPTURE(traits->name);
    CHECK((format_named(traits->name) == traits->format) == traits->is_writable);
    CHECK(priorities.insert(traits->priority).second);
    for (const Codec codec : {Codec::none, Codec::gzip, Codec::zstd, Codec::xz, Codec::bzip2})
      CHECK(format_by_name("train-000000" + suffix_of({traits->format, codec})) == traits->format);
  }
}

TEST_CASE("each format's decoder reads what its encoder wrote and notices a cut", "[formats]") {
  const std::vector<row::Column> columns{{"bin", row::Kind::bytes}, {"cls", row::Kind::integer}};
  for (const FormatTraits* traits : all_formats()) {
    if (traits->layout != ShardLayout::records || !traits->is_writable) continue;
    CAPTURE(traits->name);
    const auto encoder = traits->make_encoder(columns, Codec::none, 3);
    std::string shard = encoder->header();
    for (const std::string_view key : {"a", "b"}) {
      std::vector<RecordValue> values{{"bin", 3}, {"cls", 2, -7}};
      const std::string suffix = encoder->begin_record(key, values).suffix;
      const std::string record =
          values[0].prefix + "xyz" + values[1].prefix + values[1].encoded_number + suffix;
      shard += record + encoder->end_record(crc32c(as_bytes(record)), shard.size(),
                                            shard.size() + record.size());
    }
    shard.replace(0, encoder->header().size(), encoder->header());

    CHECK(sniff_format(shard) == traits->format);
    CHECK(decode_records(*traits, shard) ==
          std::vector<std::string>{"a:bin=xyz", "a:cls=-7", "b:bin=xyz", "b:cls=-7"});
    shard.pop_back();
    CHECK(decode_records(*traits, shard).back() == "truncated");
  }
}

}  // namespace
}  // namespace shard
