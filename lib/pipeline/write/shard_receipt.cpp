#include "pipeline/write/shard_receipt.h"

#include "pipeline/plan/record_types.h"

namespace shard {

SHARD_RECORD(ShardType, layout, codec);
SHARD_RECORD(ShardEntry, name, split, samples, bytes, crc, index_crc, dali_crc, type,
             uncompressed_bytes, uncompressed_crc);
SHARD_RECORD(StagedShard, entry, fields, is_rebalanced);
SHARD_RECORD(ImageCounts, examined, rewritten, troublesome, unchecked);
SHARD_RECORD(ShardReceipt, plan_id, shard, times, skips, findings, images);

namespace {

constexpr std::string_view done_name = "done";

}  // namespace

void commit_shard(const StagingDir& work, const Plan& plan, DraftFolder& draft, StagedShard shard,
                  ShardLog& notes) {
  const StagedTimes times = times_of(draft.path(), shard.entry);
  const ShardReceipt done{plan.id,
                          std::move(shard),
                          times,
                          notes.skips.close(),
                          notes.findings.findings(),
                          {notes.examined, notes.rewritten, notes.troublesome, notes.unchecked}};
  save_record(draft.path() / done_name, to_record(done));
  draft.commit(work.folder_of(done.shard.entry.name));
}

std::optional<ShardReceipt> load_receipt(const Job& job, const StagingDir& work, const Plan& plan,
                                         const PlannedShard& shard, bool verify) {
  const Path folder = work.folder_of(shard.name);
  try {
    const std::optional<std::string> record = load_record(folder / done_name);
    ShardReceipt done;
    // The id comes first and alone, since another plan's record may be in another build's form.
    if (record) from_record(*record, done.plan_id);
    if (done.plan_id != plan.id) return std::nullopt;
    from_record(*record, done);
    if (!verify) return done;
    SkipLog::read(folder, done.skips, [](std::string_view) {});
    return is_intact(job, folder, done.shard.entry, done.times) ? std::optional(std::move(done))
                                                                : std::nullopt;
  } catch (const DamagedRecord&) {
    return std::nullopt;
  }
}

void ReceiptTotals::add(const ShardReceipt& done) {
  skips.add(done.skips);
  findings.add(done.findings);
  const std::scoped_lock lock(mutex_);
  images_.examined += done.images.examined;
  images_.rewritten += done.images.rewritten;
  images_.troublesome += done.images.troublesome;
  images_.unchecked += done.images.unchecked;
}

void ReceiptTotals::report(const SkipSummary& skipped, PackResult& result) const {
  result.first_skipped = skipped.samples.listed;
  result.litter = skipped.litter;
  result.excluded = skipped.excluded;
  result.images = images_;
  result.findings = findings.findings();
}

}  // namespace shard
