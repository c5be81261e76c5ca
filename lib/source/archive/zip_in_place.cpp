#include <fcntl.h>

#include <algorithm>

#include "formats/archive/zip.h"
#include "source/archive/in_place.h"

namespace shard::archive {
namespace {

constexpr std::size_t headers_at_once = 1024;

void read_directory(const FileRange& zip, const std::function<void(zip::ZipEntry&)>& visit) {
  zip::read_directory([&](std::uint64_t at, std::size_t bytes) { return zip.read(at, bytes); },
                      zip.size, visit);
}

class ZipLister {
 public:
  ZipLister(Engine& engine, const Archive& zip, const ArchiveEntrySink& take)
      : engine_(engine), zip_(zip), take_(take), headway_(zip.bytes.name) {}

  void add(zip::ZipEntry entry) {
    entries_.push_back(std::move(entry));
    if (entries_.size() == headers_at_once) flush();
  }

  /// Only a member's local header tells where its bytes begin.
  void flush() {
    std::vector<std::string> headers(entries_.size());
    Transfer reads;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      headers[i].resize(entries_[i].header_bytes());
      reads.requests.push_back(
          Request::read(zip_.bytes.file->descriptor(),
                        zip_.bytes.offset + std::min(entries_[i].header_offset, zip_.bytes.size),
                        std::as_writable_bytes(std::span(headers[i])), headers[i].size()));
    }
    if (!entries_.empty()) engine_.start(reads);
    reads.wait();
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (const int error = reads.requests[i].error())
        throw io_error(zip_.bytes.name, "read it", error);
      hand_on(entries_[i], headers[i]);
    }
    entries_.clear();
  }

 private:
  void hand_on(const zip::ZipEntry& entry, std::string_view header) {
    const std::optional<std::uint64_t> offset = zip::data_offset(entry, header);
    if (!offset || (entry.is_plain && *offset + entry.size > zip_.bytes.size)) {
      throw headway_.damage("the header of " + entry.name + " is not as its directory says",
                            entry.header_offset, zip_.bytes.size);
    }
    headway_.pass(entry.name);
    take_({zip::with_slashes(entry.name),
           entry.is_folder() ? ArchiveEntry::Type::folder : ArchiveEntry::Type::file,
           entry.size,
           {zip_.container, zip_.bytes.offset + *offset, entry.crc}});
  }

  Engine& engine_;
  const Archive& zip_;
  const ArchiveEntrySink& take_;
  ReadProgress headway_;
  std::vector<zip::ZipEntry> entries_;
};

}  // namespace

ZipSummary summarize_zip(const FileRange& zip) {
  constexpr std::uint64_t most = std::uint64_t{1} << 62;
  ZipSummary survey;
  read_directory(zip, [&](const zip::ZipEntry& entry) {
    ++survey.entries;
    survey.filled_files += entry.size > 0 && !entry.is_link ? 1U : 0U;
    survey.bytes = std::min(survey.bytes + std::min(entry.size, most), most);
    survey.is_stored = survey.is_stored && entry.is_plain && entry.header_offset < zip.size;
  });
  // Members that overlap are an expansion too, and must meet its limit.
  survey.is_stored = survey.is_stored && survey.bytes <= zip.size;
  return survey;
}

void list_zip(const Job& job, EngineSelector& engines, const Archive& zip,
              const ArchiveEntrySink& take) {
  posix_fadvise(zip.bytes.file->descriptor(), 0, 0, POSIX_FADV_RANDOM);
  ZipLister lister(engines.choose(zip.bytes.file->lives_in_memory()), zip, take);
  read_directory(zip.bytes, [&](zip::ZipEntry& entry) {
    job.checkpoint();
    lister.add(std::move(entry));
  });
  lister.flush();
}

Error zip_mismatch(const Path& member) {
  return {
      ErrorKind::data,
      {.path = member},
      "the archive is damaged: this member does not match its checksum; download or copy it again"};
}

}  // namespace shard::archive
