// Saves, loads and adds up the receipts of written shards.
#include "pipeline/write/shard_receipt.h"

#include "media/image/image_processor.h"
#include "writer/remote/remote_staging.h"

namespace shard {

SHARD_RECORD(ShardType, format, codec);
SHARD_RECORD(ShardEntry, name, split, samples, bytes, crc, index_crc, dali_crc, type,
             uncompressed_bytes, uncompressed_crc);
SHARD_RECORD(StagedShard, entry, fields, is_rebalanced);
SHARD_RECORD(ImageCounts, examined, rewritten, troublesome, unchecked);
SHARD_RECORD(ShardReceipt, plan_id, shard, times, skips, findings, images, source_digest,
             avif_decoder, sample_rates);

constexpr std::string_view receipt_name = "done";

void commit_shard(const StagingDir& staging, const Plan& plan, DraftFolder& draft,
                  StagedShard shard, ShardLog& log) {
  const StagedTimes times = times_of(draft.path(), shard.entry);
  const ImageCounts images{log.examined, log.rewritten, log.troublesome, log.unchecked};
  const ShardReceipt receipt{plan.id,
                             std::move(shard),
                             times,
                             log.skips.close(),
                             log.findings.findings(),
                             images,
                             log.source_digest,
                             log.has_avif ? image::avif_decoder_version() : "",
                             log.sample_rates.counts()};
  save_record(draft.path() / receipt_name, to_record(receipt));
  draft.commit(staging.folder_of(receipt.shard.entry.name));
}

std::optional<ShardReceipt> load_receipt(const Job& job, const StagingDir& staging,
                                         const Plan& plan, const PlannedShard& shard, bool verify) {
  const Path folder = staging.folder_of(shard.name);
  try {
    const std::optional<std::string> record = load_record(folder / receipt_name);
    ShardReceipt receipt;
    // Read the id alone first: another plan's receipt may be in another build's encoding.
    if (record) from_record(*record, receipt.plan_id);
    if (receipt.plan_id != plan.id) return std::nullopt;
    from_record(*record, receipt);
    if (!verify) return receipt;
    SkipLog::read(folder, receipt.skips, [](std::string_view) {});
    RemoteStaging* remote = staging.remote();
    const bool is_usable = remote != nullptr
                               ? remote->is_pending(load_upload(folder / staged_name(shard.name)))
                               : is_intact(job, folder, receipt.shard.entry, receipt.times);
    if (is_usable) return receipt;
    return std::nullopt;
  } catch (const DamagedRecord&) {
    return std::nullopt;
  }
}

void ReceiptTotals::add(const ShardReceipt& receipt) {
  skips.add(receipt.skips);
  findings.add(receipt.findings);
  for (const SampleRates::RateCount& count : receipt.sample_rates) sample_rates.add(count);
  source_digest += receipt.source_digest;
  const std::scoped_lock lock(mutex_);
  if (!receipt.avif_decoder.empty()) avif_decoders.insert(receipt.avif_decoder);
  images_.examined += receipt.images.examined;
  images_.rewritten += receipt.images.rewritten;
  images_.troublesome += receipt.images.troublesome;
  images_.unchecked += receipt.images.unchecked;
}

void ReceiptTotals::add(const PlanningLog& log) {
  skips.add(log.skips);
  findings.add(log.findings);
}

PackResult ReceiptTotals::result(const Plan& plan, const Manifest& manifest,
                                 const SkipSummary& skipped) const {
  return {.dataset = describe(manifest),
          .first_skipped = skipped.samples.listed,
          .litter = skipped.junk,
          .excluded = skipped.excluded,
          .images = images_,
          .findings = findings.findings(),
          .parts = plan.parts};
}

}  // namespace shard
