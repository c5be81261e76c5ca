// Reads loose files in batches, a few batches ahead of their inspection.
#include "jobs/check/loose_files.h"

#include <deque>

#include "base/message.h"
#include "formats/tar/header.h"
#include "formats/webdataset/names.h"
#include "io/appender.h"
#include "jobs/check/loose_listing.h"
#include "source/files/file_names.h"

namespace shard {
namespace {

constexpr std::size_t batch_bytes = 2 << 20;
constexpr std::size_t batches_ahead = 3;
constexpr std::size_t max_batch_samples = 1024;

Finding unreadable(Location where, EntryKind kind) {
  Skip why = skip_for(kind);
  return {Severity::error, std::move(why.reason), std::move(why.message.text), std::move(where)};
}

/// Describes a sample from the listing alone. Only COCO entries have their content.
audit::SampleInput describe(const Sources& sources, const LenientFolderLabeler& folders,
                            const LooseSample& sample) {
  const LooseFile& first = sample[0];
  FolderLabels labels = folders.labels_of(first);
  audit::SampleInput input{
      .name = sources.size() == 1 ? first.path : sources[first.source].locate(first.path).native(),
      .split = labels.split.value_or("train"),
      .folder_class = std::move(labels.class_name)};
  for (const LooseFile& file : sample) {
    const bool is_row = file.kind == EntryKind::table;
    audit::MemberInput& member =
        input.members.emplace_back(is_row ? "json" : split_name(file.name).field,
                                   Location{.path = sources[file.source].locate(file.path),
                                            .key = &file == &first ? "" : input.name},
                                   file.size);
    if (is_row) {
      member.content = file.annotations;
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
    LooseSample files;
    audit::SampleInput input;
    std::vector<std::size_t> to_read;  ///< Indices into `files`.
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
  static std::size_t room_for(const Entry& file) { return tar::padded(file.size + 1); }

  void advance() {
    const auto record = records_.next();
    next_.reset();
    if (!record) return;
    LooseWorkItem& sample = next_.emplace(parse_loose_sample(*record));
    sample.input = describe(sources_, folders_, sample.files);
    sample.input.is_other = is_other_;
    if (!auditor_.config().verdicts_file.empty())
      sample.input.aliases = {wds::make_key(split_name(sample.files[0].name).stem)};
    for (std::size_t i = 0; i < sample.files.size(); ++i) {
      const audit::MemberInput& member = sample.input.members[i];
      sample.bytes += sample.files[i].annotations.size();
      if (member.content || member.fault ||
          !auditor_.inspector().wants(member.field, member.size, [&] { return member.where; }))
        continue;
      sample.to_read.push_back(i);
      sample.bytes += room_for(sample.files[i]);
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
        const LooseFile& file = sample.files[i];
        batch.reads.requests.push_back(
            Request::read_file(sources_[file.source].folder->descriptor(), file.path.c_str(),
                               method_.open_flags, 0, {at, room_for(file)}, file.size));
        sample.input.members[i].content = as_text({at, file.size});
        at += room_for(file);
      }
    }
    method_.engine->start(batch.reads);
    return true;
  }

  void inspect(const LooseBatch& batch, LooseWorkItem& sample) {
    for (std::size_t i = 0; i < sample.to_read.size(); ++i) {
      const Request& read = batch.reads.requests[sample.first_read + i];
      audit::MemberInput& member = sample.input.members[sample.to_read[i]];
      if (read.error() != 0) {
        const std::optional<EntryKind> kind = entry_kind_for(read.error());
        if (!kind) throw io_error(member.where.path, "read it", read.error());
        member.fault = unreadable(member.where, *kind);
      } else if (read.transferred() != member.size) {
        member.fault = {Severity::error, "changed", "it changed while it was checked; run again",
                        member.where};
      }
      if (member.fault) member.content.reset();
      job_.advance(0, member.size);
    }
    auditor_.add(sample.input);
    job_.advance(1, 0);
  }

  Job& job_;
  const Sources& sources_;
  const LenientFolderLabeler& folders_;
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
                              FindingLog& findings) {
  const Sources sources = open_sources(input.paths, true);
  const LooseListing listing =
      list_loose_samples(job, sources, auditor.config(), input.part, findings);
  if (listing.population == 0) {
    throw_usage_error(
        input.paths.front(),
        "there is nothing to check: no dataset, no shards at its top and no images; name "
        "deeper shards as in 'folder/*/*.tar', and pack archives first");
  }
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
