// Lists a zip from its central directory, and checks each member's local header.
#include <fcntl.h>

#include <algorithm>

#include "formats/archive/zip.h"
#include "source/archive/in_place.h"

namespace shard::archive {
namespace {

constexpr std::size_t headers_at_once = 1024;

/// Only a member's local header shows where its data begins, so many are read at once.
void list_entries(Engine& engine, const Archive& zip, std::span<const zip::ZipEntry> entries,
                  ReadProgress& progress, const ArchiveEntrySink& take) {
  const FileRange& bytes = zip.bytes;
  std::vector<std::string> headers(entries.size());
  Transfer reads;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    headers[i].resize(entries[i].header_bytes());
    reads.requests.push_back(
        Request::read(*bytes.file, bytes.offset + std::min(entries[i].header_offset, bytes.size),
                      std::as_writable_bytes(std::span(headers[i])), headers[i].size()));
  }
  if (!entries.empty()) engine.start(reads);
  reads.wait();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (reads.requests[i].error() != 0) reads.requests[i].throw_error(bytes.name);
    const zip::ZipEntry& entry = entries[i];
    const std::optional<std::uint64_t> offset = zip::data_offset(entry, headers[i]);
    if (!offset || (!entry.is_folder && *offset + entry.size > bytes.size))
      throw progress.damage_error(header_mismatch(entry), entry.header_offset, bytes.size);
    ArchiveEntry member = describe_zip_entry(entry);
    member.range = {zip.container, bytes.offset + *offset, entry.crc};
    progress.count_member(member.path);
    take(member);
  }
}

void require_readable(const FileRange& zip, const zip::ZipEntry& entry) {
  if (entry.is_folder || (!entry.is_encrypted() && entry.has_known_method())) return;
  if (!zip::data_offset(entry, zip.read(entry.header_offset, entry.header_bytes())))
    throw FormatError(header_mismatch(entry));
  if (entry.is_encrypted()) throw encrypted_error(zip.name);
  throw unsupported_method_error(
      zip.name, fmt::format("zip method {}, for {}", static_cast<int>(entry.method), entry.name));
}

}  // namespace

zip::ZipDirectory read_zip_directory(const FileRange& zip,
                                     const std::function<void(zip::ZipEntry&)>& visit) {
  return zip::read_directory(
      [&](std::uint64_t at, std::size_t bytes) { return zip.read(at, bytes); }, zip.size, visit);
}

ZipSummary summarize_zip(const FileRange& zip) {
  constexpr std::uint64_t limit = std::uint64_t{1} << 62;
  constexpr std::uint64_t split_marker_bytes = 4;
  ZipSummary summary;
  std::uint64_t first_offset = zip.size;
  const zip::ZipDirectory directory = read_zip_directory(zip, [&](const zip::ZipEntry& entry) {
    require_readable(zip, entry);
    first_offset = std::min(first_offset, entry.header_offset);
    summary.bytes = std::min(summary.bytes + std::min(entry.size, limit), limit);
    summary.is_stored = summary.is_stored && entry.is_verbatim && entry.header_offset < zip.size;
  });
  // Overlapping members expand too, so they go through the spools and their limit.
  summary.is_stored = summary.is_stored && summary.bytes <= zip.size;
  if (first_offset > split_marker_bytes && first_offset < zip.size)
    summary.prefix_bytes = first_offset;
  summary.trailing_bytes = directory.trailing_bytes;
  return summary;
}

ArchiveEntry describe_zip_entry(const zip::ZipEntry& entry) {
  using Type = ArchiveEntry::Type;
  return {.path = entry.utf8_name.value_or(entry.name),
          .type = entry.is_folder ? Type::folder
                  : entry.is_link ? Type::symbolic_link
                                  : Type::file,
          .size = entry.size,
          .is_marked_utf8 = entry.utf8_name.has_value()};
}

std::string header_mismatch(const zip::ZipEntry& entry) {
  return "the header of " + entry.name + " does not match the zip's directory";
}

void list_zip(const Job& job, EngineSelector& engines, const Archive& zip,
              const ArchiveEntrySink& take) {
  posix_fadvise(zip.bytes.file->descriptor(), 0, 0, POSIX_FADV_RANDOM);
  Engine& engine = engines.choose(zip.bytes.file->lives_in_memory());
  ReadProgress progress(zip.bytes.name);
  std::vector<zip::ZipEntry> entries;
  read_zip_directory(zip.bytes, [&](zip::ZipEntry& entry) {
    job.checkpoint();
    entries.push_back(std::move(entry));
    if (entries.size() < headers_at_once) return;
    list_entries(engine, zip, entries, progress, take);
    entries.clear();
  });
  list_entries(engine, zip, entries, progress, take);
}

Error zip_mismatch(const Path& member) {
  return {ErrorKind::data,
          {.path = member},
          "the archive is damaged: this member does not match its checksum. Download or copy the "
          "archive again"};
}

}  // namespace shard::archive
