// Lists a tar by reading its headers and skipping its members' data.
#include <fcntl.h>

#include <algorithm>

#include "base/threads/thread_pool.h"
#include "formats/common/text.h"
#include "formats/compress/decompressor.h"
#include "formats/tar/scanner.h"
#include "source/archive/in_place.h"

namespace shard::archive {
namespace {

/// Enough for a member's last block and the next member's headers.
constexpr std::size_t header_read_bytes = 2048;
constexpr std::size_t max_read_bytes = 1 << 20;
/// Smaller members are read through instead of skipped.
constexpr std::uint64_t min_skipped_bytes = 16 << 10;
constexpr std::uint64_t min_segment_bytes = 16 << 20;
constexpr std::uint64_t max_search_bytes = 1 << 20;

/// Each header gives the offset of the next, so a disk delivers them one at a time. This finds a
/// header in its own segment and follows the chain, only to bring the pages into the cache.
void prefetch_headers(const FileRange& tar, std::uint64_t begin, std::uint64_t end,
                      const std::atomic<bool>& stop) {
  constexpr std::size_t search_bytes = 64 << 10;
  std::optional<std::uint64_t> at;
  for (std::uint64_t from = begin; !at && from < begin + max_search_bytes && !stop;
       from += search_bytes) {
    const std::string text = tar.read(from, search_bytes);
    for (std::size_t i = 0; !at && i + tar::block_bytes <= text.size(); i += tar::block_bytes) {
      if (tar::parse_header(as_bytes(text).subspan(i, tar::block_bytes))) at = from + i;
    }
  }
  for (std::uint64_t hops = 1; at && *at < end && !stop; ++hops) {
    if (hops > 64 && (*at - begin) / hops < min_skipped_bytes / 4) return;
    const std::string text = tar.read(*at - tar::block_bytes, header_read_bytes);
    if (text.size() < 2 * tar::block_bytes) return;
    const auto header =
        tar::parse_header(as_bytes(text).subspan(tar::block_bytes, tar::block_bytes));
    at = header ? std::optional(*at + tar::block_bytes + tar::padded(header->size)) : std::nullopt;
  }
}

/// Null for a fault that does not harm the members.
const char* cause_of(tar::Fault fault) {
  switch (fault) {
    case tar::Fault::bad_header:
      return "a tar header is invalid";
    case tar::Fault::long_extension:
      return "a pax header or long name is larger than the limit of 16 MiB";
    case tar::Fault::cut_in_header:
    case tar::Fault::cut_in_data:
      return "the tar ends in the middle of a member";
    case tar::Fault::cut_at_member:
      return "the tar is truncated and has no end marker";
    case tar::Fault::early_end:
    case tar::Fault::trailing_data:
      return "more data follows a run of zeros. Either part of the tar was overwritten with zeros, "
             "or several tars with unusual padding were concatenated (`tar -xif` can extract "
             "those)";
    case tar::Fault::zeroed_tail:
      return "the tar ends with too many zeros to be padding (if it was written by `tar -b` with "
             "an unusual blocking factor, extract it and pass the extracted folder instead)";
    default:
      return nullptr;
  }
}

class TarLister final : private tar::Visitor {
 public:
  TarLister(const Archive& tar, unsigned prefetchers, FindingLog& findings,
            const ArchiveEntrySink& take)
      : tar_(tar),
        prefetchers_(prefetchers),
        findings_(findings),
        take_(take),
        progress_(tar.bytes.name) {}
  ~TarLister() override { stop_ = true; }

  TarSummary run(const Job& job) {
    const std::uint64_t size = tar_.bytes.size;
    const bool has_page_cache =
        tar_.bytes.file->local() != nullptr && !tar_.bytes.file->lives_in_memory();
    const std::uint64_t segments =
        !has_page_cache ? 0 : std::min(prefetchers_, size / min_segment_bytes);
    for (std::uint64_t i = 1; i < segments; ++i) {
      const std::uint64_t bytes = round_up(size / segments, tar::block_bytes);
      pool_.add([=, this] { prefetch_headers(tar_.bytes, i * bytes, (i + 1) * bytes, stop_); });
    }

    tar::Scanner scanner(*this);
    std::size_t read_bytes = header_read_bytes;
    for (std::uint64_t at = 0; at < size;) {
      job.checkpoint();
      const std::string text = tar_.bytes.read(at, read_bytes);
      scanner.feed(as_bytes(text));
      at += text.size();
      const std::uint64_t skip =
          std::min(scanner.skippable(), (size - at) / tar::block_bytes * tar::block_bytes);
      scanner.skip(skip);
      at += skip;
      read_bytes = last_size_ >= min_skipped_bytes && skip > 0
                       ? header_read_bytes
                       : std::min(2 * read_bytes, max_read_bytes);
    }
    scanner.finish();
    return summary_;
  }

 private:
  void on_member(const tar::TarEntry& member) override {
    using Type = ArchiveEntry::Type;
    progress_.count_member(member.path);
    summary_.has_sparse = summary_.has_sparse || member.is_sparse;
    last_size_ = member.size;
    const Type link = member.is_symbolic ? Type::symbolic_link : Type::hard_link;
    // In the order of tar::MemberType.
    const Type type = std::array{Type::file, Type::folder, link, Type::special}.at(
        static_cast<std::size_t>(member.type));
    take_({member.path,
           type,
           member.size,
           {tar_.container, tar_.bytes.offset + member.data_offset},
           member.link,
           member.naming == tar::Naming::pax_record && is_utf8(member.path)});
  }

  void on_data(Bytes /*piece*/) override {}
  void on_member_end() override {}

  void on_fault(tar::Fault fault, std::uint64_t offset) override {
    if (const char* cause = cause_of(fault)) {
      throw progress_.damage_error(offset < tar::block_bytes
                                       ? "the file does not start like a tar, zip or 7z archive. "
                                         "It may be one part of a split archive"
                                       : cause,
                                   offset, tar_.bytes.size);
    }
    const auto warn = [&](const char* code, const std::string& text) {
      findings_.add(Severity::warning, code, {.path = tar_.bytes.name, .offset = offset}, text);
    };
    if (fault == tar::Fault::joined) {
      warn("concatenated",
           "another tar follows the end marker, and it was read too. If you did not concatenate "
           "tars, members at this position were overwritten with zeros, so compare the archive "
           "with the original");
    } else if (fault == tar::Fault::appended_data) {
      warn("trailing_bytes", trailing_bytes_message(tar_.bytes.size - offset, "tar"));
      summary_.bytes = offset;
    } else if (fault == tar::Fault::long_padding) {
      warn("long_padding",
           "the tar ends with more zeros than usual. They are either padding from `tar -b` or lost "
           "data. Compare the number of samples with the original");
    }
  }

  const Archive& tar_;
  std::uint64_t prefetchers_;
  FindingLog& findings_;
  const ArchiveEntrySink& take_;
  ReadProgress progress_;
  TarSummary summary_{.bytes = tar_.bytes.size};
  std::uint64_t last_size_ = 0;
  std::atomic<bool> stop_ = false;
  ThreadPool pool_{{.max_threads = prefetchers_, .newest_first = true}};  // last: joined first
};

}  // namespace

TarSummary list_tar(const Job& job, const Archive& tar, unsigned prefetchers, FindingLog& findings,
                    const ArchiveEntrySink& take) {
  // The kernel's read-ahead would fetch the data that is skipped.
  posix_fadvise(tar.bytes.file->descriptor(), 0, 0, POSIX_FADV_RANDOM);
  return TarLister(tar, prefetchers, findings, take).run(job);
}

}  // namespace shard::archive
