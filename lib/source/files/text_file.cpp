#include "source/files/text_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/format.h"
#include "formats/common/text.h"
#include "formats/table/encoding.h"

namespace shard {
namespace {

constexpr std::size_t chunk_bytes = 256 << 10;
constexpr std::size_t sniffed_bytes = 4096;
constexpr std::size_t max_character_bytes = 8;

[[noreturn]] void refuse(const FileRange& text, const std::string& why) {
  throw Error(ErrorKind::data, {.path = text.name}, why);
}

void require_text(const FileRange& text, std::string_view start) {
  using Sign = std::pair<std::string_view, std::string_view>;
  constexpr auto signs =
      std::to_array<Sign>({{"PK\3\4", "a spreadsheet or a zip; save the table as CSV"},
                           {"\xd0\xcf\x11\xe0", "a spreadsheet; save the table as CSV"},
                           {"PAR1", "Parquet; save the table as CSV or JSON Lines"},
                           {"\x1f\x8b", "compressed; decompress it with gzip -dk"},
                           {"\x28\xb5\x2f\xfd", "compressed; decompress it with zstd -d"}});
  for (const auto& [magic, what] : signs) {
    if (start.starts_with(magic)) refuse(text, fmt::format("it is no text, but {}", what));
  }
}

std::uint64_t line_at(const FileRange& text, std::uint64_t offset) {
  std::uint64_t line = 1;
  for (std::uint64_t at = 0; at < offset; at += chunk_bytes) {
    line += static_cast<std::uint64_t>(
        std::ranges::count(text.read(at, std::min<std::uint64_t>(chunk_bytes, offset - at)), '\n'));
  }
  return line;
}

struct Utf8Survey {
  std::optional<std::uint64_t> first_invalid;
  std::uint64_t invalid = 0;
  std::uint64_t valid_high_bytes = 0;
};

Utf8Survey survey_utf8(const FileRange& text, const Job& job) {
  Utf8Survey survey;
  for (std::uint64_t at = 0; at < text.size;) {
    job.checkpoint();
    const std::string chunk = text.read(at, chunk_bytes);
    if (const std::size_t nul = chunk.find('\0'); nul != std::string::npos) {
      refuse(text, fmt::format("line {} holds a NUL byte, so it is damaged or no text; if it is "
                               "UTF-16, pass --encoding utf-16le",
                               grouped(line_at(text, at + nul))));
    }
    const std::size_t kept_for_next = at + chunk.size() == text.size ? 0 : max_character_bytes;
    std::size_t done = 0;
    while (done + kept_for_next < chunk.size()) {
      const std::string_view valid =
          std::string_view(chunk).substr(done, utf8_prefix(std::string_view(chunk).substr(done)));
      survey.valid_high_bytes += static_cast<std::uint64_t>(
          std::ranges::count_if(valid, [](char c) { return !is_ascii(c); }));
      done += valid.size();
      if (done + kept_for_next >= chunk.size()) break;
      survey.first_invalid = survey.first_invalid.value_or(at + done);
      ++survey.invalid;
      ++done;
    }
    at += done;
  }
  return survey;
}

FileRange convert(const FileRange& text, const std::string& encoding, const TextContext& context) {
  std::optional<ToUtf8> converter;
  try {
    converter.emplace(encoding);
  } catch (const FormatError& unknown) {
    throw Error(ErrorKind::usage, {}, unknown.what());
  }
  File converted = File::temporary(context.scratch_folder);
  std::uint64_t written = 0;
  std::uint64_t lines = 1;
  for (std::uint64_t at = 0; at < text.size;) {
    context.job.checkpoint();
    std::string out;
    const std::size_t taken = converter->convert(text.read(at, chunk_bytes), out);
    if (taken == 0) {
      refuse(text, fmt::format("line {} is not in {}; save it as UTF-8, or name its --encoding",
                               grouped(lines), encoding));
    }
    converted.write(written, as_bytes(out));
    written += out.size();
    lines += static_cast<std::uint64_t>(std::ranges::count(out, '\n'));
    at += taken;
  }
  return FileRange::of(std::move(converted), text.name);
}

/// Returns the encoding that it came in, if that is certain.
std::string decode_signed(FileRange& text, const TextContext& context) {
  const std::string start = text.read(0, sniffed_bytes);
  require_text(text, start);
  const ByteOrderMark signature = sniff_encoding(start);
  text.offset += signature.mark_bytes;
  text.size -= signature.mark_bytes;
  const std::string encoding = signature.mark_bytes > 0 || context.encoding.empty()
                                   ? std::string(signature.encoding)
                                   : context.encoding;
  if (!encoding.empty() && encoding != "UTF-8") text = convert(text, encoding, context);
  return encoding;
}

}  // namespace

FileRange as_bytes_or_utf8(FileRange text, const TextContext& context) {
  decode_signed(text, {context.job, context.scratch_folder, context.findings, ""});
  return text;
}

FileRange as_utf8(FileRange text, const TextContext& context) {
  const bool is_certain = !decode_signed(text, context).empty();
  const Utf8Survey survey = survey_utf8(text, context.job);
  if (!survey.first_invalid) return text;
  const std::string line = grouped(line_at(text, *survey.first_invalid));
  // Legacy text seldom spells UTF-8 by chance. A file that often does is a mixture of the two.
  if (is_certain || survey.valid_high_bytes * 10 > survey.invalid) {
    refuse(text, fmt::format("line {} is not UTF-8, though other parts are; mend that line, or "
                             "name the --encoding of all",
                             line));
  }
  context.findings.add(Severity::warning, "guessed_encoding", {.path = text.name},
                       fmt::format("line {} is not UTF-8, so it was read as Windows-1252; if that "
                                   "is wrong, name its --encoding",
                                   line));
  return convert(text, windows_encoding, context);
}

RangeBuffer::int_type RangeBuffer::underflow() {
  job_.checkpoint();
  chunk_ = range_.read(done_, chunk_bytes);
  done_ += chunk_.size();
  setg(chunk_.data(), chunk_.data(), chunk_.data() + chunk_.size());
  return chunk_.empty() ? traits_type::eof() : traits_type::to_int_type(chunk_[0]);
}

void for_each_line(const Job& job, const FileRange& text, std::string_view ends,
                   std::size_t max_bytes, const std::function<void(std::string_view)>& visit) {
  for (std::uint64_t at = 0; at < text.size;) {
    job.checkpoint();
    const std::string chunk = text.read(at, chunk_bytes + max_bytes);
    const bool is_last = at + chunk.size() == text.size;
    std::string_view rest = chunk;
    while (!rest.empty()) {
      const std::string_view line = rest.substr(0, rest.find_first_of(ends));
      if (line.size() > max_bytes) {
        refuse(text,
               fmt::format("a line is past the limit of {}; check that this is the file you meant",
                           counted(max_bytes, "byte")));
      }
      if (line.size() == rest.size() && !is_last) break;
      if (!line.empty()) visit(line);
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
    at += chunk.size() - rest.size();
  }
}

}  // namespace shard
