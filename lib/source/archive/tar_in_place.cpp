#include <fcntl.h>

#include <algorithm>

#include "base/threads/thread_pool.h"
#include "formats/tar/scanner.h"
#include "source/archive/in_place.h"

namespace shard::archive {
namespace {

/// A member's last block and the next one's headers.
constexpr std::size_t hop_bytes = 2048;
constexpr std::size_t max_read_bytes = 1 << 20;
/// Smaller members are read through rather than hopped over.
constexpr std::uint64_t worth_a_hop_bytes = 16 << 10;
constexpr std::uint64_t min_stretch_bytes = 16 << 20;
constexpr std::uint64_t max_search_bytes = 1 << 20;

/// Each header tells where the next one is, so from a disk they come one at a time. A scout finds a
/// header in its own stretch and hops on from there, only to bring the pages into the cache.
void scout(const FileRange& tar, std::uint64_t begin, std::uint64_t end,
           const std::atomic<bool>& over) {
  constexpr std::size_t search_bytes = 64 << 10;
  std::optional<std::uint64_t> at;
  for (std::uint64_t from = begin; !at && from < begin + max_search_bytes && !over;
       from += search_bytes) {
    const std::string text = tar.read(from, search_bytes);
    for (std::size_t i = 0; !at && i + tar::block_bytes <= text.size(); i += tar::block_bytes) {
      if (tar::parse_header(as_bytes(text).subspan(i, tar::block_bytes))) at = from + i;
    }
  }
  for (std::uint64_t hops = 1; at && *at < end && !over; ++hops) {
    if (hops > 64 && (*at - begin) / hops < worth_a_hop_bytes / 4) return;
    const std::string text = tar.read(*at - tar::block_bytes, hop_bytes);
    if (text.size() < 2 * tar::block_bytes) return;
    const auto header =
        tar::parse_header(as_bytes(text).subspan(tar::block_bytes, tar::block_bytes));
    at = header ? std::optional(*at + tar::block_bytes + tar::padded(header->size)) : std::nullopt;
  }
}

class HeaderPrefetcher {
 public:
  HeaderPrefetcher(const FileRange& tar, std::uint64_t most)
      : pool_({.max_threads = most, .newest_first = true}) {
    const std::uint64_t count =
        tar.file->lives_in_memory() ? 0 : std::min(most, tar.size / min_stretch_bytes);
    const std::uint64_t stretch = count == 0 ? 0 : round_up(tar.size / count, tar::block_bytes);
    for (std::uint64_t i = 1; i < count; ++i) {
      pool_.add([=, this] { scout(tar, i * stretch, (i + 1) * stretch, over_); });
    }
  }
  HeaderPrefetcher(const HeaderPrefetcher&) = delete;
  HeaderPrefetcher& operator=(const HeaderPrefetcher&) = delete;
  ~HeaderPrefetcher() { over_ = true; }

 private:
  std::atomic<bool> over_ = false;
  ThreadPool pool_;
};

/// Nothing for what is harmless to the members.
const char* cause_of(tar::Fault fault) {
  switch (fault) {
    case tar::Fault::bad_header:
      return "a header is not valid";
    case tar::Fault::long_extension:
      return "a pax header or long name is past the limit of 16 MiB";
    case tar::Fault::cut_in_header:
    case tar::Fault::cut_in_data:
      return "it is cut inside a member";
    case tar::Fault::cut_at_member:
      return "it is cut, and lacks its end marker";
    case tar::Fault::early_end:
    case tar::Fault::trailing_data:
      return "more follows an end marker, so a stretch was zeroed or tars were joined";
    case tar::Fault::zeroed_tail:
      return "it ends in more zeros than padding explains";
    default:
      return nullptr;
  }
}

class TarLister final : private tar::Visitor {
 public:
  TarLister(const Archive& tar, const ArchiveEntrySink& take)
      : tar_(tar), take_(take), headway_(tar.bytes.name) {}

  bool run(const Job& job) {
    const std::uint64_t size = tar_.bytes.size;
    tar::Scanner scanner(*this);
    std::size_t read_bytes = hop_bytes;
    for (std::uint64_t at = 0; at < size;) {
      job.checkpoint();
      const std::string text = tar_.bytes.read(at, read_bytes);
      scanner.feed(as_bytes(text));
      at += text.size();
      const std::uint64_t skip =
          std::min(scanner.skippable(), (size - at) / tar::block_bytes * tar::block_bytes);
      scanner.skip(skip);
      at += skip;
      read_bytes = last_size_ >= worth_a_hop_bytes && skip > 0
                       ? hop_bytes
                       : std::min(2 * read_bytes, max_read_bytes);
    }
    scanner.finish();
    return !has_sparse_;
  }

 private:
  void on_member(const tar::TarEntry& member) override {
    using Type = ArchiveEntry::Type;
    headway_.pass(member.path);
    has_sparse_ = has_sparse_ || member.is_sparse;
    last_size_ = member.size;
    const Type link = member.is_symbolic ? Type::symbolic_link : Type::hard_link;
    // In the order of tar::MemberType.
    const Type type = std::array{Type::file, Type::folder, link, Type::special}.at(
        static_cast<std::size_t>(member.type));
    take_({member.path,
           type,
           member.size,
           {tar_.container, tar_.bytes.offset + member.data_offset},
           member.link});
  }

  void on_data(Bytes /*piece*/) override {}
  void on_member_end() override {}

  void on_fault(tar::Fault fault, std::uint64_t offset) override {
    if (const char* cause = cause_of(fault)) {
      throw headway_.damage(
          offset == 0 ? "it begins as no tar, zip or 7z does, or is one part of several" : cause,
          offset, tar_.bytes.size);
    }
  }

  const Archive& tar_;
  const ArchiveEntrySink& take_;
  ReadProgress headway_;
  bool has_sparse_ = false;
  std::uint64_t last_size_ = 0;
};

}  // namespace

bool list_tar(const Job& job, const Archive& tar, unsigned scouts, const ArchiveEntrySink& take) {
  // The kernel's read-ahead would fetch the payloads that are hopped over.
  posix_fadvise(tar.bytes.file->descriptor(), 0, 0, POSIX_FADV_RANDOM);
  const HeaderPrefetcher ahead(tar.bytes, scouts);
  return TarLister(tar, take).run(job);
}

}  // namespace shard::archive
