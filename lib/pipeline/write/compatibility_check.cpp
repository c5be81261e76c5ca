// Feeds planned names and written samples to the rules in lib/compat.
#include "pipeline/write/compatibility_check.h"

#include <list>

#include "formats/manifest/counts.h"
#include "pipeline/output_format.h"
#include "pipeline/write/alignment.h"

namespace shard {
namespace {

constexpr std::array all_readers{Reader::webdataset, Reader::hugging_face, Reader::dali,
                                 Reader::wids};

std::vector<std::string> shard_names(const Plan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.shards.size());
  for (const PlannedShard& shard : plan.shards) names.push_back(shard.name);
  return names;
}

/// The user has not asked for a particular reader, so no finding is an error.
void add_as_warnings(Findings findings, FindingLog& log) {
  for (Finding& finding : findings.listed) finding.severity = Severity::warning;
  for (FindingCount& count : findings.counts) count.severity = Severity::warning;
  log.add(std::move(findings));
}

/// A reader learns its types from what is stored. Returns the owner of the new payloads.
std::list<std::string> resize_annotations(std::span<compat::MemberView> members,
                                          const ImageOptions& options) {
  std::list<std::string> texts;
  for (compat::MemberView& member : members) {
    if (!member.payload) continue;
    const std::string_view searched =
        member.payload->substr(0, labels::searched_bytes(member.field, member.size));
    if (auto text = predict_resized({member.field, member.size, searched}, options)) {
      member.size = text->size();
      member.payload = texts.emplace_back(std::move(*text));
    }
  }
  return texts;
}

}  // namespace

void check_shard_names(const Plan& plan, const ForeignFiles& foreign, FindingLog& findings,
                       std::span<const ShardEntry> kept) {
  const ShardType type = shard_type_of(plan.options.target);
  if (!type.is_tar() && !type.is_parquet()) return;
  std::vector<std::string> names = shard_names(plan);
  std::set<std::string> splits;
  for (const PlannedShard& shard : plan.shards) splits.insert(shard.split);
  for (const ShardEntry& shard : kept) {
    names.push_back(shard.name);
    splits.insert(shard.split);
  }
  // Beside Parquet, Hugging Face passes over files of other kinds.
  std::vector<std::string> others;
  if (type.is_tar()) {
    others = foreign.names();
    std::erase_if(others, is_tar_name);  // they get a warning of their own, stray_shard
    others.emplace_back(manifest_name);
    std::ranges::move(count_files_of(type), std::back_inserter(others));
  }
  FindingLog found;
  compat::check_folder_names(plan.options.output, names, others, found);
  compat::check_split_names(plan.options.output, splits, found);
  add_as_warnings(found.findings(), findings);
}

CompatibilityRules::CompatibilityRules(const PipelineContext& context, const Plan& plan,
                                       const ReadMethod& method)
    : shard(plan.shards.at(compat::schema_shard(shard_names(plan)))),
      rules(std::span(all_readers).first(plan.stages.checks_compatibility ? all_readers.size() : 0),
            found, {.checks_fields = false}) {
  RecordFile::RangeReader records = plan.samples_of(shard);
  MemberReader reader(context.sources, context.containers, method);
  PlannedSample sample;
  for (std::size_t number = 0; number < compat::schema_samples; ++number) {
    const std::optional<std::string_view> record = records.next();
    if (!record) break;
    from_record(*record, sample);
    std::vector<Buffer> buffers;
    std::vector<compat::MemberView> members;
    for (const PlannedMember& member : sample.members) {
      members.push_back({member.field, member.size});
      if (!rules.wants_payload(member.field, member.size)) continue;
      if (member.is_generated()) {
        members.back().payload = member.content;
        continue;
      }
      const std::span payload =
          buffers.emplace_back(member.size + page_bytes).span().first(member.size);
      if (!reader.read(member, 0, payload)) members.back().payload = as_text(payload);
    }
    const std::list<std::string> resized = resize_annotations(members, plan.options.images);
    rules.learn_schema({.key = sample.key}, members);
  }
}

CompatibilityCheck::CompatibilityCheck(const CompatibilityRules& primed, const PlannedShard& shard)
    : rules_(primed.rules, found_) {
  if (&shard == &primed.shard) found_.add(primed.found.findings());
}

void CompatibilityCheck::check(const SampleData& sample) {
  const bool parses = seen_++ < parsed_samples;
  members_.clear();
  for (const MemberData& member : sample.members) {
    members_.push_back({member.field, member.size});
    if (member.payload != nullptr && (parses || !compat::is_json_field(member.field))) {
      members_.back().payload = as_text({member.payload, member.size});
    }
  }
  rules_.check_sample([&] { return Location{.key = std::string(sample.key)}; }, members_);
}

void CompatibilityCheck::report(FindingLog& log) const { add_as_warnings(found_.findings(), log); }

}  // namespace shard
