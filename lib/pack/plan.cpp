#include "pack/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/words.h"
#include "dataset/layout.h"
#include "formats/tar/header.h"
#include "pack/collect.h"
#include "pack/options.h"
#include "pack/reader_watch.h"
#include "pack/survey.h"

namespace shard {
namespace {

/// `train` if there is one, else the largest.
const SplitSize& main_split(const std::vector<SplitSize>& splits) {
  return *std::ranges::max_element(splits, {}, [](const SplitSize& split) {
    return std::pair(split.name == "train", split.samples);
  });
}

void judge_shard_count(const PackContext& context, const SplitSize& split, std::uint64_t count,
                       bool is_main) {
  const PackOptions& options = context.options;
  if (is_main && count < reader_count(options)) {
    throw Error(
        ErrorKind::usage, {},
        fmt::format("{} cannot give each of {} a shard; lower --ranks or --workers",
                    counted(split.samples, "sample"), counted(reader_count(options), "reader")));
  }
  if (is_main && count < options.shards.value_or(0)) {
    context.findings.add(Severity::warning, "fewer_shards", {},
                         fmt::format("{} fill only {}, as no shard may be empty",
                                     counted(split.samples, "sample"), counted(count, "shard")));
  }
  if (is_main && options.even && !is_evened(options, split.name)) {
    context.findings.add(Severity::note, "even_ignored", {},
                         fmt::format("--even drops nothing from the split {}, which is not for "
                                     "training",
                                     split.name));
  }
}

std::vector<PlannedShard> lay_out_shards(const PackContext& context,
                                         const std::vector<SplitSize>& splits) {
  std::vector<PlannedShard> shards;
  for (const SplitSize& split : splits) {
    const bool is_main = &split == &main_split(splits);
    const std::uint64_t count = shard_count(context.options, split.samples, split.bytes, is_main);
    judge_shard_count(context, split, count, is_main);
    for (std::uint64_t number = 0; number < count; ++number) {
      shards.push_back(
          {{.name = shard_name(split.name, number),
            .split = split.name,
            .samples = (split.samples / count) + (number < split.samples % count ? 1 : 0),
            .bytes = tar::trailer_bytes}});
    }
  }
  return shards;
}

}  // namespace

Plan make_plan(const PackContext& context) {
  Collection collection(context);
  Plan plan{.samples = RecordFile(File::temporary(context.scratch)),
            .shards = lay_out_shards(context, collection.splits()),
            .classes = collection.classes(),
            .suggestions = collection.suggestions()};

  for (const PlannedShard& shard : plan.shards) context.beside_output.require_free(shard.name);

  Survey survey(context);
  auto shard = plan.shards.begin();
  std::uint64_t dealt = 0;
  std::string record;
  collection.drain([&](const PlannedSample& sample) {
    survey.add(sample);
    if (dealt == 0) shard->begin = plan.samples.size();
    record.clear();
    put_sample(record, sample);
    plan.samples.append(record);
    shard->bytes += sample.tar_bytes();
    if (++dealt == shard->samples) {
      shard->end = plan.samples.size();
      ++shard;
      dealt = 0;
    }
  });
  plan.samples.flush();
  plan.fields = survey.finish();
  plan.pairings = survey.pairings();
  survey.suggest(plan.suggestions);
  judge_shard_names(context, plan);
  return plan;
}

}  // namespace shard
