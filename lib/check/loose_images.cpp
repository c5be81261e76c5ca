#include "check/loose_images.h"

#include <fmt/core.h>

#include <deque>

#include "core/words.h"
#include "formats/tar/header.h"
#include "image/examiner.h"
#include "io/appender.h"
#include "source/entry.h"
#include "source/names.h"
#include "source/read_method.h"
#include "source/walk.h"

namespace shard {
namespace {

constexpr std::size_t batch_bytes = 2 << 20;
constexpr std::size_t batches_ahead = 3;
constexpr std::size_t typical_files = 24;

Location locate(const Sources& sources, const Entry& entry) {
  return {.path = sources[entry.source].locate(entry.path)};
}

Finding unreadable(const Sources& sources, const Entry& entry, EntryKind kind) {
  Skip why = skip_for(kind);
  return {Severity::error, std::move(why.reason), std::move(why.message), locate(sources, entry)};
}

/// The image files to read, in name order.
struct Images {
  RecordFile entries{File::temporary(temporary_folder())};
  std::uint64_t in_all_parts = 0;
  std::uint64_t images = 0;
  std::uint64_t bytes = 0;
  std::vector<Spot> typical;
};

Images list_images(Job& job, const Sources& sources, Part part, FindingLog& findings) {
  const ListingRules no_rules;
  Listing entries(job, no_rules, temporary_folder(), job.memory_bytes() / 2);
  job.begin_step("scanning");
  walk_sources(job, sources, {}, entries);
  Images listing;
  std::uint64_t others = 0;
  entries.drain([&](const Entry& entry) {
    if (entry.kind == EntryKind::folder) return;
    if (entry.kind == EntryKind::litter || !is_image_field(split_name(entry.name).field)) {
      ++others;
      return;
    }
    if (!part.takes(listing.in_all_parts++)) return;
    ++listing.images;
    listing.bytes += entry.size;
    if (entry.kind != EntryKind::file) {
      findings.add(unreadable(sources, entry, entry.kind));
    } else if (entry.size == 0) {
      findings.add(image::Issue{image::Flaw::empty_file}.at(locate(sources, entry)));
    } else if (entry.size > image::max_file_bytes) {
      findings.add(image::oversized_file().at(locate(sources, entry)));
    } else {
      listing.entries.append(encode_entry(entry));
      if (listing.typical.size() < typical_files)
        listing.typical.push_back({sources[entry.source].folder.get(), entry.path});
    }
  });
  listing.entries.flush();
  if (others > 0) {
    findings.add(Severity::note, "not_images", {},
                 fmt::format("not checked, as litter or for want of an image's extension: {}",
                             counted(others, "file")));
  }
  return listing;
}

/// Lanes take batches of files from one listing, and read a few ahead of those they examine.
class Inspection {
 public:
  Inspection(Job& job, const CheckOptions& options, const Sources& sources, const Images& listing,
             FindingLog& findings)
      : job_(job),
        sources_(sources),
        findings_(findings),
        engines_(job),
        method_(choose_read_method(engines_, listing.typical)),
        examiner_({.max_pixels = options.max_pixels}, job.memory_bytes()),
        file_memory_(job.memory_bytes() / 4, job.memory_bytes()),
        records_(listing.entries.reader()) {
    advance();
  }

  void run_lane() {
    BufferPool pool;
    std::deque<Batch> ahead;
    const std::size_t depth = method_.engine->overlaps() ? batches_ahead : 1;
    while (true) {
      // A large file waits for memory, so nothing that holds any may be queued behind it.
      while (ahead.size() < depth && (ahead.empty() || ahead.back().bytes <= batch_bytes)) {
        if (!start(ahead.emplace_back(), pool)) {
          ahead.pop_back();
          break;
        }
      }
      if (ahead.empty()) return;
      Batch& batch = ahead.front();
      batch.reads.wait();
      parallel_each(batch.files.size(), 1, [&](std::size_t i) { examine(batch, i); });
      if (batch.bytes <= batch_bytes) pool.give(std::move(batch.buffer));
      ahead.pop_front();
    }
  }

 private:
  struct Batch {
    std::vector<Entry> files;
    std::vector<std::span<std::byte>> places;
    std::size_t bytes = 0;
    MemoryBudget::Lease lease;
    Buffer buffer;
    Transfer reads;
  };

  /// Whole blocks for direct reads, and one byte more to notice growth.
  static std::size_t room_for(const Entry& file) { return tar::padded(file.size + 1); }

  void advance() {
    const auto record = records_.next();
    next_ = record ? std::optional(parse_entry(*record)) : std::nullopt;
  }

  bool start(Batch& batch, BufferPool& pool) {
    for (const std::scoped_lock lock(mutex_);
         next_ && (batch.files.empty() || batch.bytes + room_for(*next_) <= batch_bytes);
         advance()) {
      batch.bytes += room_for(batch.files.emplace_back(std::move(*next_)));
    }
    if (batch.files.empty()) return false;
    if (batch.bytes > batch_bytes)
      batch.lease = file_memory_.lease(batch.bytes, locate(sources_, batch.files[0]));
    batch.buffer = batch.lease ? Buffer(batch.bytes) : pool.take(batch_bytes);
    std::byte* at = batch.buffer.data();
    for (const Entry& file : batch.files) {
      batch.reads.requests.push_back(Request::read_file(
          sources_[file.source].folder->descriptor(), file.path.c_str(), method_.open_flags, 0,
          batch.places.emplace_back(at, room_for(file)), file.size));
      at += room_for(file);
    }
    method_.engine->start(batch.reads);
    return true;
  }

  void examine(const Batch& batch, std::size_t number) {
    job_.checkpoint();
    const Entry& file = batch.files[number];
    const Request& read = batch.reads.requests[number];
    const Location where = locate(sources_, file);
    job_.advance(1, file.size);
    if (read.error() != 0) {
      const std::optional<EntryKind> kind = entry_kind_for(read.error());
      if (!kind) throw io_error(where.path, "read it", read.error());
      findings_.add(unreadable(sources_, file, *kind));
    } else if (read.transferred() != file.size) {
      findings_.add(Severity::error, "changed", where,
                    "it changed while it was checked; run again");
    } else {
      const std::string_view content = as_text(batch.places[number].first(file.size));
      for (const image::Issue& issue :
           examiner_.examine(content, split_name(file.name).field, where).issues) {
        findings_.add(issue.at(where));
      }
    }
  }

  Job& job_;
  const Sources& sources_;
  FindingLog& findings_;
  Engines engines_;
  ReadMethod method_;
  image::Examiner examiner_;
  MemoryBudget file_memory_;
  std::mutex mutex_;
  RecordFile::Reader records_;
  std::optional<Entry> next_;
};

}  // namespace

CheckResult check_loose_images(Job& job, const CheckOptions& options,
                               const std::vector<Path>& paths, FindingLog& findings) {
  const Sources sources = open_sources(paths, true);
  const Images listing = list_images(job, sources, options.part, findings);
  if (listing.in_all_parts == 0) {
    throw Error(ErrorKind::usage, {.path = paths.front()},
                "there is nothing to check: no dataset, no shards at its top and no images; name "
                "deeper shards as in 'folder/*/*.tar'");
  }
  if (!options.quick) {
    job.begin_step("checking", listing.bytes);
    Inspection inspection(job, options, sources, listing, findings);
    const std::size_t affordable = job.memory_bytes() / 3 / (batches_ahead * batch_bytes);
    job.run_lanes(std::min<std::size_t>(job.threads(), affordable), [&] { inspection.run_lane(); });
  }
  return {.kind = InputKind::files,
          .coverage = options.quick ? Coverage::sizes : Coverage::structure,
          .samples = listing.images,
          .images = options.quick ? 0 : listing.images,
          .bytes = listing.bytes};
}

}  // namespace shard
