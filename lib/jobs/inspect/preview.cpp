// The preview job: draws samples at random, and has each one prepared for showing.
#include <shard/inspect.h>

#include <algorithm>
#include <set>

#include "base/message.h"
#include "base/rng.h"
#include "base/wording.h"
#include "jobs/inspect/sample_preview.h"
#include "query/indexed_samples.h"
#include "query/query.h"

namespace shard {
namespace {

/// Every set of `count` samples is equally likely (Floyd's algorithm).
Catalog draw_samples(const Catalog& from, std::uint64_t count, std::uint64_t seed) {
  Rng rng{seed};
  std::set<std::uint64_t> drawn;
  for (std::uint64_t last = from.samples() - count; last < from.samples(); ++last) {
    if (!drawn.insert(rng.below(last + 1)).second) drawn.insert(last);
  }
  std::vector<SampleSubset> subsets(from.manifest().shards.size());
  for (const std::uint64_t sample : drawn) {
    const auto [shard, number] = from.locate(sample);
    subsets[shard].add(number);
  }
  return {from, std::move(subsets)};
}

}  // namespace

PreviewResult preview(const PreviewOptions& options, const Runtime& runtime) {
  require_usage(options.samples >= 1 && options.samples <= PreviewOptions::max_samples,
                "a preview can have from 1 to {} samples",
                with_commas(PreviewOptions::max_samples));
  Job job(runtime);
  FindingLog findings;
  const std::shared_ptr<const Catalog> catalog =
      open_selection(job, options.dataset, options.where, findings);
  if (catalog->samples() == 0) throw nothing_selected(options.dataset);
  const std::uint64_t count = std::min(options.samples, catalog->samples());
  const Catalog drawn = draw_samples(*catalog, count, options.seed);

  SamplePreviewer previewer(job.memory_bytes(), count);
  std::vector<std::vector<PreviewSample>> by_shard(drawn.manifest().shards.size());
  for_each_shard(job, "reading", drawn, [&](IndexedSamples& samples) {
    while (samples.next()) {
      job.checkpoint();
      by_shard[samples.shard()].push_back(previewer.prepare(samples));
    }
  });
  PreviewResult result{describe(catalog->manifest()), catalog->samples(), {}, findings.findings()};
  for (auto& samples : by_shard) std::ranges::move(samples, std::back_inserter(result.samples));
  return result;
}

}  // namespace shard
