// Compares an earlier plan or dataset with a new plan, and names the first difference.
#include "pipeline/plan/resume.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "pipeline/plan/plan_store.h"
#include "pipeline/stored_options.h"
#include "pipeline/write/shard_receipt.h"
#include "pipeline/write/source_digest.h"
#include "pipeline/write/write.h"

namespace shard {
namespace {

std::string as_typed(const OptionMap& options, const std::string& name) {
  const auto found = options.find(name);
  if (found == options.end()) return "not given";
  std::string text =
      std::visit([](const auto& value) { return fmt::format("{}", value); }, found->second);
  std::ranges::replace(text, '\n', ',');
  return text;
}

/// Steps through a plan's samples, and knows the split of each.
class SampleCursor {
 public:
  explicit SampleCursor(const Plan& plan) : plan_(plan), records_(plan.samples->reader()) {
    advance();
  }

  [[nodiscard]] bool at_end() const { return shard_ == plan_.shards.size(); }
  [[nodiscard]] const PlannedSample& sample() const { return sample_; }
  [[nodiscard]] std::string_view split() const {
    return at_end() ? std::string_view() : plan_.shards[shard_].split;
  }
  [[nodiscard]] auto rank() const {
    return std::pair(order_hash(plan_.options, sample_.key), std::string_view(sample_.key));
  }

  void advance() {
    if (at_end()) return;
    if (position_++ == plan_.shards[shard_].samples) {
      ++shard_;
      position_ = 1;
    }
    if (const auto record = records_.next()) from_record(*record, sample_);
  }

 private:
  const Plan& plan_;
  RecordFile::RangeReader records_;
  PlannedSample sample_;
  std::size_t shard_ = 0;
  std::uint64_t position_ = 0;
};

/// Ignores the container's number and offset, which depend on the order that threads ran in.
bool is_same(const PlannedMember& a, const PlannedMember& b) {
  return std::tie(a.field, a.path, a.size, a.modified, a.content, a.range.crc) ==
         std::tie(b.field, b.path, b.size, b.modified, b.content, b.range.crc);
}

struct SourceChange {
  Location where;
  std::string what;
};

SourceChange gone(const PlannedMember& member) {
  return {{.path = member.path}, "this file has been removed"};
}

std::optional<SourceChange> compare_members(const Sources& sources, const PlannedSample& before,
                                            const PlannedSample& now) {
  SourceChange relabelled{locate(sources, now.first_file()),
                          "the label or the table row of this file has changed"};
  for (const PlannedMember& member : now.members) {
    const PlannedMember* earlier = before.find(member.field);
    if (earlier != nullptr && is_same(*earlier, member)) continue;
    if (member.is_generated()) return relabelled;
    return SourceChange{locate(sources, member),
                        earlier == nullptr ? "this file has been added" : "this file has changed"};
  }
  for (const PlannedMember& member : before.members) {
    if (now.find(member.field) == nullptr) return member.is_generated() ? relabelled : gone(member);
  }
  return std::nullopt;
}

std::optional<SourceChange> first_change(const PipelineContext& context, const Plan& earlier,
                                         const Plan& plan) {
  SampleCursor before(earlier);
  SampleCursor now(plan);
  for (std::string_view split = now.split(); !before.at_end() || !now.at_end();) {
    context.job.checkpoint();
    if (before.split() != now.split() || before.sample().key != now.sample().key) {
      const bool is_new = before.split() == now.split() ? now.rank() < before.rank()
                                                        : before.at_end() || now.split() == split;
      return is_new ? SourceChange{locate(context.sources, now.sample().first_file()),
                                   "this file has been added"}
                    : gone(before.sample().first_file());
    }
    if (!std::ranges::equal(before.sample().members, now.sample().members, is_same)) {
      return compare_members(context.sources, before.sample(), now.sample());
    }
    split = now.split();
    before.advance();
    now.advance();
  }
  return std::nullopt;
}

/// For a dataset whose plan digest is that of `plan`, and that has a source digest.
bool has_same_contents(const PipelineContext& context, const Plan& plan, const Manifest& dataset) {
  return format_digest(digest_sources(context, plan, plan.shards_of({}))) == dataset.source_digest;
}

Finding contents_not_compared(const Path& dataset) {
  return {Severity::warning,
          "contents_not_compared",
          "this dataset was written by release 0.1.0, which stored no checksum of the source "
          "files. The files' names and sizes match, but their contents may differ. To be sure, "
          "pack again without --resume",
          {.path = dataset}};
}

}  // namespace

bool is_last_addition(const PipelineContext& context, const Plan& plan, const Manifest& dataset,
                      FindingLog& findings) {
  if (plan.digest != dataset.plan_digest) return false;
  if (context.options.dry_run) return true;
  if (!dataset.source_digest.empty()) return has_same_contents(context, plan, dataset);
  const auto has_split = [&](const PlannedShard& shard) {
    return std::ranges::count(dataset.shards, shard.split, &ShardEntry::split) > 0;
  };
  if (!std::ranges::all_of(plan.shards, has_split)) return false;
  findings.add(contents_not_compared(context.options.output));
  return true;
}

ResumeState::ResumeState(const PipelineContext& context, const WriteJob& write_job,
                         const StagingDir& staging)
    : context_(context), write_job_(write_job), staging_(staging) {
  if (context.options.resume) unless_overwriting([&] { load(); });
  if (!plan_) staging.reset();
}

void ResumeState::unless_overwriting(const std::function<void()>& step) {
  const bool may_discard = context_.options.overwrite || write_job_.base != nullptr;
  try {
    step();
    return;
  } catch (const DamagedRecord& error) {
    if (!may_discard) {
      throw make_error(
          ErrorKind::usage, error.where(),
          message("the saved plan of the earlier run is damaged. Pass <overwrite> to start again"));
    }
  } catch (const Error& error) {
    const bool is_mismatch = error.kind() == ErrorKind::usage || error.kind() == ErrorKind::data;
    if (!may_discard || !is_mismatch) throw;
  }
  plan_.reset();
  finished_.reset();
  staging_.reset();
}

void ResumeState::load() {
  plan_ = load_plan(staging_);
  if (!plan_ && write_job_.base != nullptr) return;
  if (!plan_) finished_ = load_manifest(staging_.dataset());
  if (plan_) {
    require_same(plan_->recorded);
  } else if (finished_) {
    require_same(finished_->options);
  } else if (!find_own_files(staging_.dataset()).empty()) {
    throw_usage_error(staging_.dataset(),
                      message("this folder contains shards without their manifest, and there is no "
                              "work to resume. Pass <overwrite> to replace the shards"));
  }
}

void ResumeState::refuse(const Location& where, const Message& change) const {
  throw make_error(
      ErrorKind::usage, where,
      change +
          message(" since {} was {}, so <resume> cannot continue. Undo the change, or pass "
                  "<overwrite> to start again{}",
                  staging_.dataset().native(), plan_ ? "planned" : "packed",
                  plan_ ? "" : ". Starting again also undoes any `shardpack add` or `remove`"));
}

void ResumeState::require_same(const OptionMap& options) const {
  const OptionMap& present = write_job_.recorded;
  OptionMap either = present;
  either.insert(options.begin(), options.end());
  // These two follow from the samples.
  either.erase(row::shared_columns_option);
  either.erase(avif_decoder_option);
  std::erase_if(either, [](const auto& option) { return is_only_for_add(option.first); });
  std::vector<std::string> changes;
  for (const auto& [name, unused] : either) {
    const std::string before = as_typed(options, name);
    const std::string now = as_typed(present, name);
    if (before != now) changes.push_back(fmt::format("{} was {} and is now {}", name, before, now));
  }
  if (!changes.empty())
    refuse({}, fmt::format("the options have changed ({})", joined(changes, "; ")));
}

void ResumeState::compare(Plan& plan) {
  unless_overwriting([&] {
    if (plan_) require_same_samples(*plan_, plan);
    if (finished_) require_current(*finished_, plan);
  });
}

void ResumeState::require_same_samples(const Plan& earlier, const Plan& plan) const {
  if (const std::string& split = earlier.options.split; split != plan.options.split) {
    refuse({}, message("<split> has changed from {}", split));
  }
  if (const auto change = first_change(context_, earlier, plan))
    refuse(change->where, change->what);
  if (earlier.digest != plan.digest) refuse({}, "the list of classes has changed");
  const auto size_of = [](const PlannedShard& shard) {
    return std::pair(shard.name, shard.samples);
  };
  if (!std::ranges::equal(earlier.shards, plan.shards, {}, size_of, size_of))
    refuse({}, "the names or sample counts of the shards have changed");
  if (earlier.source_places != plan.source_places) require_same_contents(earlier, plan);
}

/// Equal times prove little about files in another folder: archives often give all files one time.
void ResumeState::require_same_contents(const Plan& earlier, const Plan& plan) const {
  earlier.fetch_shards(staging_);
  std::vector<const PlannedShard*> written;
  std::uint64_t digest = 0;
  for (const PlannedShard& shard : plan.shards) {
    const auto receipt = load_receipt(context_.job, staging_, earlier, shard, false);
    if (!receipt) continue;
    written.push_back(&shard);
    digest += receipt->source_digest;
  }
  if (digest_sources(context_, plan, written) != digest)
    refuse({}, "the sources have moved and their contents have changed");
}

void ResumeState::require_current(const Manifest& finished, Plan& plan) const {
  if (finished.plan_digest != plan.digest) {
    refuse({},
           "the sources' names, sizes, labels or splits have changed, or the dataset was edited,");
  }
  for (const ShardEntry& shard : finished.shards) {
    const Path path = staging_.dataset() / shard.name;
    if (file_status(path).stamp.size != shard.bytes)
      refuse({.path = path}, "this shard has been removed or changed");
  }
  if (plan.stages.coalesces_reads) return;  // the plan's digest has covered the members' checksums
  if (finished.source_digest.empty()) {
    require_older_sources(plan);
    FindingLog findings;
    findings.add(std::move(plan.log.findings));
    findings.add(contents_not_compared(staging_.dataset()));
    plan.log.findings = findings.findings();
  } else if (!has_same_contents(context_, plan, finished)) {
    require_older_sources(plan);  // this can name a file
    refuse({}, "the contents of the sources have changed");
  }
}

/// A dataset stores no timestamps, so its manifest's mtime stands for the time of packing.
void ResumeState::require_older_sources(const Plan& plan) const {
  // An object has a version in place of a time.
  if (is_url(staging_.dataset()) || std::ranges::any_of(plan.options.sources, is_url)) return;
  const std::uint64_t packed = file_status(staging_.dataset() / manifest_name).stamp.modified;
  for (SampleCursor cursor(plan); !cursor.at_end(); cursor.advance()) {
    context_.job.checkpoint();
    for (const PlannedMember& member : cursor.sample().members) {
      if (member.modified <= packed) continue;
      // A file may just be dated in the future.
      Path file = locate(context_.sources, member).path;
      FileStatus status = file_status(file);
      while (status.type == FileType::missing && !member.range.is_loose()) {
        file = folder_of(file);
        status = file_status(file);
      }
      if (status.type != FileType::file || status.status_changed > packed)
        refuse(locate(context_.sources, member), "this file has changed");
    }
  }
}

}  // namespace shard
