// The export job: checks that a trainer can read the shards as they are, and writes its files.
#include "base/message.h"
#include "formats/json/records.h"
#include "jobs/export/trainers.h"

namespace shard {
namespace {

void require_exportable(const Catalog& catalog) {
  if (catalog.is_remote() || is_url(catalog.folder())) {
    throw_usage_error(catalog.folder(),
                      "an export links to the shards, so they must be on a local or mounted file "
                      "system. Copy the dataset there first");
  }
  for (const ShardEntry& shard : catalog.manifest().shards) {
    if (shard.type.is_uncompressed_tar()) continue;
    throw_usage_error(catalog.folder(),
                      message("only uncompressed tars can be exported, and {} is not one. Run "
                              "`shardpack convert` on the dataset first",
                              shard.name));
  }
}

}  // namespace

std::string quoted_for_trainer(std::string_view text) {
  std::string out;
  json::put_string(out, valid_utf8(text));
  return out;
}

std::vector<std::uint64_t> numbers_within_splits(const Manifest& manifest) {
  std::map<std::string_view, std::uint64_t> counts;
  std::vector<std::uint64_t> numbers;
  for (const ShardEntry& shard : manifest.shards) {
    numbers.push_back(counts[shard.split]);
    counts[shard.split] += shard.samples > 0 ? 1 : 0;
  }
  return numbers;
}

ExportResult export_for_trainer(const ExportOptions& options, const Runtime& runtime) {
  Job job(runtime);
  const Catalog catalog(options.dataset);
  require_exportable(catalog);
  const bool is_energon = options.trainer == Trainer::energon;
  ExportFolder folder(options.output, is_energon ? "energon" : "nemo", catalog);
  FindingLog findings;
  ExportResult result{catalog.describe()};
  if (is_energon) result.sample_type = export_for_energon(job, catalog, folder, findings);
  if (!is_energon) export_for_nemo(job, catalog, folder, findings);
  folder.finish();
  result.findings = findings.findings();
  result.seconds = job.seconds();
  return result;
}

}  // namespace shard
