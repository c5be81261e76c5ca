// Feeds scanned samples and tar headers to compat::ReaderRules.
#include "jobs/check/reader_check.h"

#include "base/message.h"
#include "formats/common/text.h"

namespace shard {
namespace {

/// Whether only some readers treat this as a sample. The rules for tar headers report such names.
bool is_ambiguous(const ScannedSample& sample) {
  return sample.key.ends_with('/') || base_name(sample.key).starts_with("__");
}

void check_format(const compat::ReaderRules& rules, const ShardFile& shard, FindingLog& findings) {
  if (!shard.type.is_tar()) {
    throw make_error(ErrorKind::usage, shard.at(),
                     message("<reader> only works on tar shards, and this shard is not a tar file. "
                             "Run without that option"));
  }
  const bool needs_uncompressed = rules.has(Reader::dali) || rules.has(Reader::wids);
  if (shard.type.codec == Codec::zstd || (shard.type.codec != Codec::none && needs_uncompressed)) {
    findings.add(Severity::error, "reader_fails", shard.at(),
                 "this shard is compressed. DALI and wids cannot read compressed shards. Hugging "
                 "Face cannot read zstd, and webdataset reads zstd only through 'pipe:zstd -dc'. "
                 "Create uncompressed shards with `shardpack convert`");
  }
}

}  // namespace

ReaderCheck::ReaderCheck(Job& job, const ScanSettings& settings, const ShardSet& set,
                         std::span<const Reader> readers, FindingLog& findings)
    : rules_(readers, findings) {
  if (readers.empty()) return;
  for (const ShardFile& shard : set.shards) check_format(rules_, shard, findings);
  if (!rules_.has(Reader::hugging_face) || set.shards.empty()) return;
  std::vector<std::string> names;
  std::map<Path, std::set<std::string>> splits_by_folder;
  for (const ShardFile& shard : set.shards) {
    names.push_back(shard.path.filename());
    splits_by_folder[folder_of(shard.path)].insert(shard.split());
  }
  for (const auto& [folder, splits] : splits_by_folder) {
    std::vector<std::string> shards;
    std::vector<std::string> others;
    for (const std::string& name : list_folder(folder))
      (is_tar_name(name) ? shards : others).push_back(name);
    compat::check_folder_names(folder, shards, others, findings);
    compat::check_split_names(folder, splits, findings);
  }
  learn_schema(job, settings, set.shards[compat::schema_shard(names)]);
}

std::vector<compat::MemberView> ReaderCheck::members_of(const ScannedSample& sample) const {
  std::vector<compat::MemberView> members;
  for (const ScannedMember& member : sample.members) {
    members.push_back({member.field, member.extent.size});
    if (wants(member)) members.back().payload = member.payload;
  }
  return members;
}

void ReaderCheck::learn_schema(Job& job, const ScanSettings& settings, const ShardFile& shard) {
  std::size_t seen = 0;
  const auto take = [&](const ScannedSample& sample) {
    if (!is_ambiguous(sample) && seen++ < compat::schema_samples)
      rules_.learn_schema(shard.at(sample.offset, sample.key), members_of(sample));
  };
  scan_shard_until(job, settings, shard, {take, [&](const auto& member) { return wants(member); }},
                   [&](std::uint64_t) { return seen >= compat::schema_samples; });
}

SampleConsumer ReaderCheck::watch(const ShardFile& shard, const SampleConsumer& consumer) const {
  SampleConsumer watched{[&, this](const ScannedSample& sample) {
                           if (!is_ambiguous(sample)) {
                             rules_.check_sample(
                                 [&] { return shard.at(sample.offset, sample.key); },
                                 members_of(sample));
                           }
                           consumer.take(sample);
                         },
                         [&, this](const ScannedMember& member) {
                           return consumer.wants_payload(member) || wants(member);
                         },
                         [&, this](const tar::TarEntry& member) {
                           rules_.check_header(shard.at(member.header_offset), member);
                         },
                         [&, this] { rules_.report_global_header_at_end(shard.at()); }};
  watched.columns = consumer.columns;
  watched.on_piece = consumer.on_piece;
  return watched;
}

}  // namespace shard
