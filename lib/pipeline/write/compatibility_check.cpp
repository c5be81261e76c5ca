#include "pipeline/write/compatibility_check.h"

#include "formats/manifest/counts.h"
#include "pipeline/output_format.h"

namespace shard {
namespace {

constexpr std::array all_readers{Reader::webdataset, Reader::hugging_face, Reader::dali,
                                 Reader::wids};

/// An edit sees too little of its dataset to judge it.
bool is_for_tar_readers(const Plan& plan) {
  return plan.options.target.format == Format::webdataset && !plan.base;
}

std::vector<std::string> shard_names(const Plan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.shards.size());
  for (const PlannedShard& shard : plan.shards) names.push_back(shard.name);
  return names;
}

/// The user has named no reader, so none of this is an error.
void add_as_warnings(Findings findings, FindingLog& log) {
  for (Finding& finding : findings.listed) finding.severity = Severity::warning;
  for (FindingCount& count : findings.counts) count.severity = Severity::warning;
  log.add(std::move(findings));
}

}  // namespace

void judge_shard_names(const PlanContext& context, const Plan& plan) {
  if (!is_for_tar_readers(plan)) return;
  std::vector<std::string> others = context.beside_output.names();
  std::erase_if(others, [](const std::string& name) {
    return format_by_name(name) == Format::webdataset;
  });  // told as strays
  others.emplace_back(manifest_name);
  std::ranges::move(count_files_of(shard_type_of(plan.options.target)), std::back_inserter(others));
  FindingLog found;
  compat::check_folder_names(context.options.output, shard_names(plan), others, found);
  add_as_warnings(found.findings(), context.findings);
}

CompatibilityRules::CompatibilityRules(const PackContext& context, const Plan& plan,
                                       const ReadMethod& method)
    : shard(plan.shards.at(compat::schema_shard(shard_names(plan)))),
      rules(std::span(all_readers).first(is_for_tar_readers(plan) ? all_readers.size() : 0), found,
            {.judges_fields = false}) {
  RecordFile::Reader records = plan.samples_of(shard);
  MemberReader reader(context, method);
  PlannedSample sample;
  for (std::size_t number = 0; number < compat::schema_samples; ++number) {
    const std::optional<std::string_view> record = records.next();
    if (!record) break;
    parse_sample(*record, sample);
    std::vector<Buffer> buffers;
    std::vector<compat::MemberView> members;
    for (const PlannedMember& member : sample.members) {
      members.push_back({member.field, member.size});
      if (!rules.wants_payload(member.field, member.size)) continue;
      if (member.is_generated()) {
        members.back().payload = member.content;
        continue;
      }
      const std::span place =
          buffers.emplace_back(member.size + page_bytes).span().first(member.size);
      if (!reader.read(member, 0, place)) members.back().payload = as_text(place);
    }
    rules.learn_schema({.key = sample.key}, members);
  }
}

CompatibilityCheck::CompatibilityCheck(const CompatibilityRules& schema, const PlannedShard& shard)
    : rules_(schema.rules, found_) {
  if (&shard == &schema.shard) found_.add(schema.found.findings());
}

void CompatibilityCheck::look_at(const SampleData& sample) {
  const bool parses = seen_++ < parsed_samples;
  members_.clear();
  for (const MemberData& member : sample.members) {
    members_.push_back({member.field, member.size});
    if (member.payload != nullptr && (parses || !compat::is_json_field(member.field))) {
      members_.back().payload = as_text({member.payload, member.size});
    }
  }
  rules_.judge_sample([&] { return Location{.key = std::string(sample.key)}; }, members_);
}

void CompatibilityCheck::report(FindingLog& findings) const {
  add_as_warnings(found_.findings(), findings);
}

}  // namespace shard
