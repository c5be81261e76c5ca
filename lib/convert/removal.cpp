// remove: the pack pipeline, for only those shards that lose or gain a sample.
#include <fmt/core.h>
#include <shard/edit.h>

#include <algorithm>
#include <utility>

#include "convert/edit.h"
#include "convert/key_list.h"
#include "convert/shard_lister.h"
#include "core/words.h"
#include "dataset/level.h"
#include "formats/common/text.h"
#include "io/sorter.h"
#include "pack/errand.h"
#include "pack/target.h"

namespace shard {
namespace {

/// What becomes of one shard.
struct Fate {
  std::set<std::uint64_t> removed;  ///< Offsets.
  std::uint64_t left = 0;
  std::uint64_t count = 0;  ///< That it is to end with.
  /// The samples that are left go to these shards in turn, so many to each.
  std::vector<std::pair<std::size_t, std::uint64_t>> shares;

  [[nodiscard]] bool is_concerned() const { return !removed.empty() || count != left; }
};

/// Finds what the list names, and decides which samples go where.
class Verdict {
 public:
  Verdict(const Edit& edit, KeyList& list, bool level, RemoveResult& receipt)
      : edit_(edit),
        fates(edit.set().shards.size()),
        skipped_by_reason(edit.manifest().skipped_by_reason) {
    find_samples(list, receipt);
    edit.for_each_skip([&](std::string_view line) {
      const std::optional<Skip> skip = mention_in(line, list);
      if (!skip) return;
      ++receipt.removed_mentions;
      const auto counted = skipped_by_reason.find(skip->reason);
      if (counted != skipped_by_reason.end() && --counted->second == 0)
        skipped_by_reason.erase(counted);
    });
    const std::vector<ShardEntry>& shards = edit.manifest().shards;
    for (std::size_t first = 0, end = 0; first < shards.size(); first = end) {
      while (end < shards.size() && shards[end].split == shards[first].split) ++end;
      share_out(first, end, level);
    }
  }

  /// The skip on that line, if it names what is to be removed.
  std::optional<Skip> mention_in(std::string_view line, KeyList& list) const {
    std::optional<Skip> skip = parse_skip(line);
    if (!skip) return std::nullopt;
    std::vector<std::string> names = skip->files;
    names.insert(names.end(), {skip->path, skip->key});
    const auto is_named = [&](const std::string& name) {
      return !name.empty() && (list.matches(name) || removed_names_.contains(name));
    };
    return std::ranges::count_if(names, is_named) > 0 ? skip : std::nullopt;
  }

 private:
  void find_samples(KeyList& list, RemoveResult& receipt) {
    std::mutex mutex;
    std::map<std::pair<std::size_t, std::uint64_t>, std::string> found;
    std::vector<std::set<std::string, std::less<>>> fields(fates.size());
    edit_.for_each_sample([&](std::size_t shard, const SeenSample& sample) {
      std::vector<std::string> names{std::string(sample.key)};
      for (std::size_t i = 0; i < sample.members.size(); ++i) names.push_back(sample.source_of(i));
      if (std::ranges::count_if(names,
                                [&](const std::string& name) { return list.matches(name); }) == 0) {
        ++fates[shard].left;
        for (const SeenMember& member : sample.members) fields[shard].emplace(member.field);
        return;
      }
      fates[shard].removed.insert(sample.offset);
      const std::scoped_lock lock(mutex);
      found.emplace(std::pair(shard, sample.offset), sample.key);
      for (const std::string& name : names) removed_names_.insert(valid_utf8(name));
    });
    for (auto& [place, key] : found)
      receipt.removed.push_back({std::move(key), edit_.manifest().shards[place.first].name});
    for (const auto& own : fields) kept_fields.insert(own.begin(), own.end());
  }

  /// Readers count our shards from 0, so the last ones fill the place of any that are emptied.
  [[nodiscard]] std::vector<std::uint64_t> final_counts(std::vector<std::uint64_t> counts,
                                                        bool level) const {
    std::uint64_t total = 0;
    for (const std::uint64_t count : counts) total += count;
    if (level) return level_counts(counts, std::min<std::uint64_t>(counts.size(), total), false);
    for (std::size_t hole = 0, end = counts.size(); hole < end && !edit_.manifest().is_adopted;) {
      if (counts[hole] > 0) {
        ++hole;
      } else {
        std::swap(counts[hole], counts[--end]);
      }
    }
    return counts;
  }

  /// A shard keeps its first samples. The others go to the shards that lack some.
  void share_out(std::size_t first, std::size_t end, bool level) {
    std::vector<std::uint64_t> counts;
    for (std::size_t i = first; i < end; ++i) counts.push_back(fates[i].left);
    counts = final_counts(std::move(counts), level);
    std::deque<std::pair<std::size_t, std::uint64_t>> lacks;
    for (std::size_t i = first; i < end; ++i) {
      Fate& fate = fates[i];
      fate.count = counts[i - first];
      fate.shares = {{i, std::min(fate.left, fate.count)}};
      if (fate.count > fate.left) lacks.emplace_back(i, fate.count - fate.left);
    }
    for (std::size_t i = first; i < end; ++i) {
      for (std::uint64_t surplus = fates[i].left - fates[i].shares[0].second; surplus > 0;) {
        const std::uint64_t moved = std::min(surplus, lacks.front().second);
        fates[i].shares.emplace_back(lacks.front().first, moved);
        surplus -= moved;
        if ((lacks.front().second -= moved) == 0) lacks.pop_front();
      }
    }
  }

  const Edit& edit_;
  std::set<std::string> removed_names_;

 public:
  std::vector<Fate> fates;
  std::set<std::string> kept_fields;
  std::map<std::string, std::uint64_t> skipped_by_reason;
};

class Removal final : public Supply {
 public:
  Removal(const PlanContext& context, const Edit& edit, KeyList& list, Verdict& verdict)
      : edit_(edit),
        verdict_(verdict),
        ordered_(context.job, context.scratch, context.job.memory_bytes() / 4) {
    edit.for_each_skip([&](std::string_view line) {
      if (!verdict.mention_in(line, list)) context.skips.add_line(line);
    });
    std::vector<std::size_t> givers;
    for (std::size_t i = 0; i < verdict.fates.size(); ++i) {
      if (verdict.fates[i].is_concerned() && verdict.fates[i].left > 0) givers.push_back(i);
    }
    ShardLister(context, edit.set(), {}).list(givers, [this](auto&&... sample) {
      route(sample...);
    });
  }

  void outline(Plan& plan) override {
    Base& base = plan.base.emplace(
        Base{edit_.manifest(), {verdict_.kept_fields.begin(), verdict_.kept_fields.end()}});
    base.manifest.skipped_by_reason = verdict_.skipped_by_reason;
    base.is_removal = true;
    for (std::size_t i = 0; i < verdict_.fates.size(); ++i) {
      const Fate& fate = verdict_.fates[i];
      const ShardEntry& old = edit_.manifest().shards[i];
      if (fate.is_concerned()) base.retired.insert(old.name);
      if (fate.is_concerned() && fate.count > 0)
        plan.shards.push_back({{old.name, old.split, fate.count}});
    }
    plan.classes = edit_.manifest().classes;
    plan.reads_shards = true;
  }

  void drain(const std::function<void(const PlannedSample&)>& visit) override {
    constexpr std::size_t order_bytes = 4 + 4 + 8;
    PlannedSample sample;
    ordered_.drain([&](std::string_view record) {
      parse_sample(record.substr(order_bytes), sample);
      visit(sample);
    });
  }

 private:
  void route(std::size_t shard, std::uint64_t offset, const PlannedSample& sample) {
    Fate& fate = verdict_.fates[shard];
    if (fate.removed.contains(offset)) return;
    auto& [taker, room] =
        *std::ranges::find_if(fate.shares, [](const auto& share) { return share.second > 0; });
    --room;
    std::string record;
    put_big_endian(record, static_cast<std::uint32_t>(taker));
    put_big_endian(record, static_cast<std::uint32_t>(taker == shard ? 0 : shard + 1));
    put_big_endian(record, offset);
    put_sample(record, sample);
    ordered_.add(record);
  }

  const Edit& edit_;
  Verdict& verdict_;
  Sorter ordered_;
};

/// Its index tells of its samples alone, and only those would be written again.
void require_only_samples(Job& job, ShardFile shard) {
  shard.recorded = nullptr;
  const std::unique_ptr<Engine> engine = make_inline_engine();
  FindingLog found;
  read_shard(job, {.engine = engine.get()}, BlockRing(1, 256 << 10), shard, found, {});
  for (const Finding& finding : found.findings().listed) {
    if (finding.code != "ignored_member") continue;
    throw Error(ErrorKind::usage, finding.where,
                "it holds a member of no sample, which rewriting it would lose; `shardpack "
                "convert` the dataset first");
  }
}

PackOptions options_for_rewriting(Job& job, const Edit& edit, const Verdict& verdict,
                                  const Path& dataset) {
  PackOptions options{.sources = {dataset},
                      .output = dataset,
                      .images = {.mode = ImageMode::trust},
                      .order = Order::keep};
  std::optional<Form> form;
  for (std::size_t i = 0; i < verdict.fates.size(); ++i) {
    if (!verdict.fates[i].is_concerned()) continue;
    const ShardFile& shard = edit.set().shards[i];
    if (edit.manifest().is_adopted) require_only_samples(job, shard);
    if (!form) options.target = edit.target_like(i);
    if (std::exchange(form, shard.form).value_or(shard.form) == shard.form) continue;
    throw Error(
        ErrorKind::usage, shard.at(),
        "it is compressed otherwise than the other shards; `shardpack convert` the dataset first");
  }
  validate(options.target);
  return options;
}

void add_findings(const Edit& edit, const Path& keys_file, RemoveResult& receipt) {
  FindingLog findings;
  for (const std::string& line : receipt.not_found) {
    findings.add(Severity::warning, "unknown_key", {.path = keys_file, .key = line},
                 "no sample has this key or source path");
  }
  if (receipt.is_uneven) {
    findings.add(Severity::warning, "uneven_shards", {},
                 "the shards of a split differ in their counts, so ranks would finish at different "
                 "steps; `shardpack remove DS --level` evens them");
  }
  if (edit.manifest().is_adopted) {
    findings.add(
        Severity::warning, "other_files", {.path = edit.set().folder},
        "other tools' files beside the shards, such as img2dataset's tables, were not changed, "
        "and may still mention these samples");
  }
  receipt.findings = findings.findings();
}

}  // namespace

RemoveResult remove_samples(const RemoveOptions& options, const Runtime& runtime) {
  Job job(runtime);
  KeyList list(job, options.keys_file);
  Edit edit(job, options.dataset, options.dry_run);
  RemoveResult receipt{.dataset = describe(edit.manifest())};
  job.begin_step("searching");
  Verdict verdict(edit, list, options.level, receipt);
  receipt.not_found = list.not_found();
  if (list.size() > 0 && receipt.not_found.size() == list.size() && !options.level &&
      !edit.has_completed_another()) {
    throw Error(
        ErrorKind::data, {.path = options.keys_file},
        fmt::format("no line of it, such as '{}', is a key or a source path in {}, so nothing was "
                    "changed; `shardpack ls --long` shows how they are spelled",
                    receipt.not_found.front(), options.dataset.native()));
  }
  if (receipt.removed.size() == receipt.dataset.samples) {
    throw Error(ErrorKind::usage, {.path = options.dataset},
                "no sample would be left; delete the folder instead");
  }

  DatasetInfo after;
  for (std::size_t i = 0; i < verdict.fates.size(); ++i) {
    const Fate& fate = verdict.fates[i];
    const ShardEntry& shard = edit.manifest().shards[i];
    if (fate.count > 0) after.shards.push_back({shard.name, shard.split, fate.count});
    if (fate.is_concerned())
      (fate.count > 0 ? receipt.rewritten_shards : receipt.deleted_shards).push_back(shard.name);
  }
  receipt.is_uneven = is_uneven(after);
  const bool changes =
      receipt.removed_mentions + receipt.rewritten_shards.size() + receipt.deleted_shards.size() >
      0;
  if (changes && !options.dry_run) {
    const auto supply = [&](const PlanContext& context) {
      return std::make_unique<Removal>(context, edit, list, verdict);
    };
    receipt.dataset = run_errand(job, options_for_rewriting(job, edit, verdict, options.dataset),
                                 sources_of(edit.set()), {supply, {}, true}, edit.output())
                          .dataset;
  }
  add_findings(edit, options.keys_file, receipt);
  receipt.seconds = job.seconds();
  return receipt;
}

}  // namespace shard
