// The parsers of users' tables and archives, on any split of their input and on damaged input.
#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <random>
#include <sstream>

#include "base/owned.h"
#include "formats/archive/zip.h"
#include "formats/compress/decompressor.h"
#include "formats/json/records.h"
#include "formats/table/layout.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

std::string random_text(std::mt19937& rng, std::string_view alphabet, std::size_t most) {
  std::string text(rng() % most, ' ');
  for (char& c : text) c = alphabet[rng() % alphabet.size()];
  return text;
}

/// An archive written by libarchive.
std::string make_archive(const Tree& files, const char* format, const char* filter,
                         const char* options) {
  std::string out(1 << 20, '\0');
  std::size_t size = 0;
  const Owned<archive, archive_write_free> writer(archive_write_new());
  archive_write_set_format_by_name(writer.get(), format);
  if (filter != nullptr) archive_write_add_filter_by_name(writer.get(), filter);
  archive_write_set_options(writer.get(), options);
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  archive_write_open_memory(writer.get(), out.data(), out.size(), &size);
  for (const auto& [name, content] : files) {
    const Owned<archive_entry, archive_entry_free> entry(archive_entry_new());
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(content));
    archive_write_header(writer.get(), entry.get());
    archive_write_data(writer.get(), content.data(), content.size());
  }
  archive_write_close(writer.get());
  return out.substr(0, size);
}

/// The members that are found in place and match their checksum.
Tree read_in_place(std::string_view bytes) {
  const auto read = [&](std::uint64_t at, std::size_t count) {
    return std::string(bytes.substr(std::min(at, bytes.size()), count));
  };
  Tree files;
  zip::read_directory(read, bytes.size(), [&](const zip::ZipEntry& entry) {
    const auto offset = zip::data_offset(entry, read(entry.header_offset, entry.header_bytes()));
    if (!entry.is_verbatim || !offset) return;
    if (const std::string content = read(*offset, entry.size);
        zip::crc32(as_bytes(content)) == entry.crc)
      files[entry.name] = content;
  });
  return files;
}

TEST_CASE("a record of delimited text does not depend on where its reading is cut", "[formats]") {
  std::mt19937 rng(1);
  for (int round = 0; round < 3000; ++round) {
    const std::string text = random_text(rng, "a.b,,\t\"\" \r\n", 24) + 'x';
    const csv::Dialect dialect{",\t "[rng() % 3], rng() % 2 == 0};
    CAPTURE(text, dialect.separator);
    csv::CsvRecord whole;
    std::optional<csv::ParsedExtent> parsed;
    try {
      csv::sniff_layout(text, true, {});
      parsed = csv::parse_record(text, true, dialect, whole);
    } catch (const FormatError&) {
      continue;
    }
    REQUIRE(parsed.value().bytes > 0);
    for (std::size_t cut = 1; cut <= text.size(); ++cut) {
      csv::CsvRecord part;
      const auto early =
          csv::parse_record(std::string_view(text).substr(0, cut), false, dialect, part);
      if (early && (part != whole || early->bytes != parsed->bytes)) FAIL("cut at " << cut);
    }
  }
}

TEST_CASE("JSON comes back as it was written, whatever it holds", "[formats]") {
  std::mt19937 rng(2);
  const std::function<std::string(int)> value = [&](int depth) {
    std::string out;
    const auto kind = rng() % (depth > 4 ? 3 : 5);
    if (kind == 0)
      return std::string(std::array{"null", "true", "-7", "1.50", "2E+3"}.at(rng() % 5));
    if (kind < 3) json::put_string(out, random_text(rng, "a{[:,\"\\\n\1", 5));
    for (auto count = rng() % 4; kind >= 3 && count > 0; --count) {
      out += (out.empty() ? "" : ",") + std::string(kind == 3 ? "" : "\"k\":") + value(depth + 1);
    }
    return kind == 3 ? '[' + out + ']' : kind == 4 ? '{' + out + '}' : out;
  };
  for (int round = 0; round < 500; ++round) {
    const std::string object = "{\"a\":" + value(0) + ",\"b\":" + value(0) + '}';
    std::istringstream text("{\"other\":{\"x\":" + value(0) + "},\"rows\":[" + object + "]}");
    std::vector<std::string> records;
    json::read_records(text, json::JsonShape::sections, [&](const json::JsonRecord& record) {
      records.push_back(record.section + json::encode_object(record.members));
      return true;
    });
    REQUIRE(records == std::vector{"rows" + object});
  }
}

TEST_CASE("a stored zip is found in place, and no flipped byte gives a wrong member", "[formats]") {
  const Tree files = make_tree(3, 40);
  const std::string bytes =
      make_archive(files, "zip", nullptr, GENERATE("compression=store", "compression=store,zip64"));
  REQUIRE((read_in_place(bytes) == files));
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] = static_cast<char>(~damaged[at]);
    try {
      if (!std::ranges::includes(files, read_in_place(damaged))) FAIL("byte " << at);
    } catch (const FormatError&) {
      continue;
    }
  }
}

/// Throws FormatError also if the input ends within a stream.
std::string expanded(Codec codec, std::string_view stored, std::size_t step) {
  const std::unique_ptr<Decompressor> decompressor = Decompressor::make(codec);
  std::string content;
  std::vector<std::byte> out(5000);
  for (; !stored.empty(); stored.remove_prefix(std::min(step, stored.size()))) {
    Bytes in = as_bytes(stored.substr(0, step));
    for (std::span<std::byte> room; !in.empty() || room.empty();) {
      room = out;
      decompressor->decompress(in, room);
      content += as_text(std::span(out).first(out.size() - room.size()));
    }
  }
  if (!decompressor->is_between_streams()) throw FormatError("cut");
  return content;
}

TEST_CASE("streams are read in pieces of any size, and are whole only with their ends",
          "[formats]") {
  const Codec codec = GENERATE(Codec::gzip, Codec::zstd, Codec::xz, Codec::bzip2);
  const std::string content = noise(300, 1) + std::string(600'000, 'a');
  const std::string one = make_archive({{"a", content}}, "raw", name_of(codec).data(), "");
  REQUIRE(sniff_codec(one) == codec);
  for (const std::size_t step : {std::size_t{1}, std::size_t{7}, one.size(), SIZE_MAX}) {
    REQUIRE((expanded(codec, one + one + std::string(20, '\0'), step) == content + content));
  }
  for (std::size_t less = 1; less <= 9; ++less) {
    std::string damaged = one;
    damaged[one.size() - less] ^= 1;
    CHECK_THROWS_AS(expanded(codec, one + one.substr(0, one.size() - less), 100), FormatError);
    if (less <= 8 && codec == Codec::gzip)
      CHECK_THROWS_AS(expanded(codec, damaged, 100), FormatError);
  }
}

}  // namespace
}  // namespace shard::test
