// Reads loose files in batches, a few batches ahead of their inspection.
#include "jobs/check/loose/loose_files.h"

#include <deque>

#include "base/message.h"
#include "formats/tar/header.h"
#include "formats/webdataset/names.h"
#include "io/appender.h"
#include "io/block_reader.h"
#include "jobs/check/loose/unchecked_files.h"

namespace shard {
namespace {

constexpr std::size_t batch_bytes = 2 << 20;
constexpr std::size_t batches_ahead = 3;
constexpr std::size_t max_batch_samples = 1024;

/// Describes a sample from the listing alone. Only COCO entries have their content.
audit::SampleInput describe(const Sources& sources, const FolderLayout& folders,
                            const LooseSample& sample) {
  const Entry& first = sample.main_file();
  FolderLabels labels = folders.labels_of(first.source, first.name);
  audit::SampleInput input{
      .name = sources.size() == 1 ? first.path : sources[first.source].locate(first.path).native(),
      .split = labels.split.value_or("train"),
      .folder_class = std::move(labels.class_name)};
  for (const auto& [file, field, annotations] : sample.files) {
    audit::MemberInput& member =
        input.members.emplace_back(field,
                                   Location{.path = sources[file.source].locate(file.path),
                                            .key = &file == &first ? "" : input.name},
                                   file.size);
    if (file.kind == EntryKind::table) {
      member.content = annotations;
    } else if (file.kind != EntryKind::file) {
      member.fault = unreadable(member.where, file.kind);
    } else if (is_media_field(member.field)) {
      if (const auto issue = MediaValidator::check_size(member.field, file.size))
        member.fault = issue->at(member.where);
    }
  }
  return input;
}

/// Workers take batches of samples from one listing, and read a few ahead of the one they inspect.
class LooseFileReader {
 public:
  LooseFileReader(Job& job, const Sources& sources, const LooseListing& listing,
                  audit::Auditor& auditor, bool is_other)
      : job_(job),
        sources_(sources),
        folders_(listing.folders),
        auditor_(auditor),
        is_other_(is_other),
        engines_(job),
        method_(choose_read_method(engines_, listing.typical)),
        file_memory_(job.memory_for(memory_share::large_loose_files), job.memory_bytes()),
        records_(listing.records.reader()) {
    advance();
  }

  void run_worker() {
    BufferPool pool;
    std::deque<LooseBatch> ahead;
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
      LooseBatch& batch = ahead.front();
      batch.reads.wait();
      parallel_each(batch.samples.size(), 1,
                    [&](std::size_t i) { inspect(batch, batch.samples[i]); });
      if (batch.bytes <= batch_bytes) pool.give(std::move(batch.buffer));
      ahead.pop_front();
    }
  }

 private:
  struct LooseWorkItem {
    LooseSample listed;
    audit::SampleInput input;
    std::vector<std::size_t> to_read;  ///< Indexes into the sample's files.
    std::size_t first_read = 0;        ///< Index into the batch's requests.
    std::size_t bytes = 0;
  };

  struct LooseBatch {
    std::vector<LooseWorkItem> samples;
    std::size_t bytes = 0;
    MemoryBudget::Lease lease;
    Buffer buffer;
    Transfer reads;
  };

  /// Whole blocks for direct reads, and one byte more to notice growth.
  static std::size_t room_for(std::uint64_t bytes) { return tar::padded(bytes + 1); }

  void advance() {
    const auto record = records_.next();
    next_.reset();
    if (!record) return;
    LooseWorkItem& sample = next_.emplace(parse_loose_sample(*record));
    sample.input = describe(sources_, folders_, sample.listed);
    sample.input.is_other = is_other_;
    if (!auditor_.config().verdicts_file.empty())
      sample.input.aliases = {wds::make_key(sample.listed.stem)};
    for (std::size_t i = 0; i < sample.listed.files.size(); ++i) {
      const audit::MemberInput& member = sample.input.members[i];
      sample.bytes += sample.listed.files[i].annotations.size();
      if (member.content || member.fault) continue;
      if (!auditor_.inspector().wants(member.field, member.size, true,
                                      [&] { return member.where; })) {
        // A large recording is streamed, but counts here, so that each worker gets some.
        if (is_recording_field(member.field)) sample.bytes += batch_bytes / 2;
        continue;
      }
      sample.to_read.push_back(i);
      sample.bytes += room_for(member.size);
    }
  }

  bool start(LooseBatch& batch, BufferPool& pool) {
    const auto has_room = [&] {
      return batch.samples.empty() || (batch.bytes + next_->bytes <= batch_bytes &&
                                       batch.samples.size() < max_batch_samples);
    };
    for (const std::scoped_lock lock(mutex_); next_ && has_room(); advance())
      batch.bytes += batch.samples.emplace_back(std::move(*next_)).bytes;
    if (batch.samples.empty()) return false;
    if (batch.bytes > batch_bytes)
      batch.lease = file_memory_.lease(batch.bytes, batch.samples[0].input.members[0].where);
    batch.buffer = batch.lease ? Buffer(batch.bytes) : pool.take(batch_bytes);
    std::byte* at = batch.buffer.data();
    for (LooseWorkItem& sample : batch.samples) {
      sample.first_read = batch.reads.requests.size();
      for (const std::size_t i : sample.to_read) {
        const Entry& file = sample.listed.files[i].entry;
        const std::uint64_t bytes = file.size;
        batch.reads.requests.push_back(Request::read_file(*sources_[file.source].folder,
                                                          file.path.c_str(), method_.open_flags, 0,
                                                          {at, room_for(bytes)}, bytes));
        sample.input.members[i].content = as_text({at, bytes});
        at += room_for(bytes);
      }
    }
    method_.engine->start(batch.reads);
    return true;
  }

  /// Sets the member's fault unless the read has brought exactly what it wanted.
  static void judge_read(const Request& read, audit::MemberInput& member) {
    if (read.error() != 0) {
      const std::optional<EntryKind> kind = entry_kind_for(read.error());
      if (!kind) read.throw_error(member.where.path);
      member.fault = unreadable(member.where, *kind);
    } else if (read.transferred() != read.wanted()) {
      member.fault = {Severity::error, "changed",
                      "this file changed while it was being checked. Run the check again",
                      member.where};
    }
    if (member.fault) member.content.reset();
  }

  /// For audio or video that is too large to be loaded. The next piece is read meanwhile.
  void stream(const Entry& file, audit::MemberInput& member) {
    const std::size_t piece_bytes = method_.engine->overlaps() ? batch_bytes : 256 << 10;
    const BlockRing ring(2, piece_bytes + page_bytes);
    std::array<Transfer, 2> reads;
    const auto start_read = [&](std::uint64_t number) {
      const std::uint64_t offset = number * piece_bytes;
      if (offset >= file.size) return;
      const std::size_t bytes = std::min<std::uint64_t>(piece_bytes, file.size - offset);
      const std::size_t room = offset + bytes == file.size ? room_for(bytes) : bytes;
      reads.at(number % 2).requests = {
          Request::read_file(*sources_[file.source].folder, file.path.c_str(), method_.open_flags,
                             offset, ring.slot(number % 2).first(room), bytes)};
      method_.engine->start(reads.at(number % 2));
    };
    RecordingValidator validator(member.field, member.size);
    start_read(0);
    for (std::uint64_t number = 0; number * piece_bytes < file.size; ++number) {
      job_.checkpoint();
      start_read(number + 1);
      reads.at(number % 2).wait();
      const Request& read = reads.at(number % 2).requests.front();
      judge_read(read, member);
      if (member.fault) return;
      validator.feed(as_text(ring.slot(number % 2).first(read.wanted())));
      job_.advance(0, read.wanted());
    }
    member.streamed = std::make_shared<MediaResult>(validator.result());
  }

  void inspect(const LooseBatch& batch, LooseWorkItem& sample) {
    for (std::size_t i = 0; i < sample.to_read.size(); ++i) {
      audit::MemberInput& member = sample.input.members[sample.to_read[i]];
      judge_read(batch.reads.requests[sample.first_read + i], member);
      job_.advance(0, member.size);
    }
    for (std::size_t i = 0; !is_other_ && i < sample.input.members.size(); ++i) {
      audit::MemberInput& member = sample.input.members[i];
      if (!member.content && !member.fault && is_recording_field(member.field))
        stream(sample.listed.files[i].entry, member);
    }
    auditor_.add(sample.input);
    job_.advance(1, 0);
  }

  Job& job_;
  const Sources& sources_;
  const FolderLayout& folders_;
  audit::Auditor& auditor_;
  bool is_other_;
  EngineSelector engines_;
  ReadMethod method_;
  MemoryBudget file_memory_;
  std::mutex mutex_;
  RecordFile::RangeReader records_;
  std::optional<LooseWorkItem> next_;
};

}  // namespace

CheckResult check_loose_files(Job& job, const LooseInput& input, audit::Auditor& auditor,
                              std::vector<ClassNumbering>& numberings, FindingLog& findings) {
  const Sources sources = open_sources(input.paths, true);
  const LooseListing listing = list_loose_samples(job, sources, auditor.config(), input, findings);
  if (listing.population == 0 && !input.is_beside_shards &&
      findings.findings().count(Severity::error) == 0) {
    throw_usage_error(
        input.paths.front(),
        message("nothing to check: found no dataset, shards, images, audio or video. If the data "
                "is in archives, extract them first") +
            (auditor.config().is_audit() ? Message()
                                         : message(". To check text files, pass <annotations>")));
  }
  numberings.insert(numberings.end(), listing.numberings.begin(), listing.numberings.end());
  if (input.is_quick) {
    for (RecordFile::RangeReader reader = listing.records.reader();
         const auto record = reader.next();) {
      for (const auto& member :
           describe(sources, listing.folders, parse_loose_sample(*record)).members) {
        if (member.fault) findings.add(*member.fault);
      }
    }
  } else {
    auditor.expect(listing.samples);
    job.begin_step("checking", listing.bytes);
    LooseFileReader reader(job, sources, listing, auditor, input.is_other);
    const std::size_t affordable =
        job.memory_for(memory_share::loose_read_buffers) / (batches_ahead * batch_bytes);
    job.run_workers(std::min<std::size_t>(job.threads(), affordable), [&] { reader.run_worker(); });
  }
  CheckResult result{.kind = InputKind::files,
                     .coverage = input.is_quick ? Coverage::sizes : Coverage::structure,
                     .samples = listing.samples,
                     .bytes = listing.bytes};
  if (auditor.config().sample > 0) result.audit.sample = {listing.population, listing.samples};
  return result;
}

}  // namespace shard
