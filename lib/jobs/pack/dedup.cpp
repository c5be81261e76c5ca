#include "jobs/pack/dedup.h"

#include <fmt/format.h>

#include "base/memory/buffer.h"
#include "base/record.h"
#include "formats/common/digest.h"
#include "pipeline/write/member_reader.h"

namespace shard {
namespace {

constexpr std::size_t batch_samples = 4096;
constexpr std::size_t part_bytes = 256 << 10;

/// Nothing for a sample without content, or one that cannot be read: writing will report that.
std::optional<Digest> digest_of(const PlanContext& context, const PlannedSample& sample,
                                MemberReader& reader, const Buffer& buffer) {
  const std::vector<const PlannedMember*> members = content_of(sample.members);
  if (members.empty()) return std::nullopt;
  Digester digester;
  for (const PlannedMember* member : members) {
    digester.begin_part(member->size);
    digester.add(member->content);
    for (std::uint64_t at = 0; !member->is_generated() && at < member->size; at += part_bytes) {
      context.job.checkpoint();
      const std::span part(buffer.data(), std::min<std::uint64_t>(member->size - at, part_bytes));
      if (reader.read(*member, at, part)) return std::nullopt;
      digester.add(as_text(part));
    }
  }
  return digester.digest();
}

auto label_of(const Candidate& candidate) {
  const PlannedMember* label = candidate.sample.find(label_field);
  return std::pair(candidate.class_id, label != nullptr ? label->content : "");
}

}  // namespace

Deduplicator::Deduplicator(const PlanContext& context)
    : context_(context),
      by_digest_(context.job, context.scratch, context.job.memory_for(memory_share::dedup_sort)) {}

void Deduplicator::add(const Candidate& candidate, std::string_view split) {
  waiting_.push_back({candidate, std::max(split_mentioned_in(split), SplitKind::training)});
  if (waiting_.size() == batch_samples) digest_waiting();
}

void Deduplicator::digest_waiting() {
  const std::unique_ptr<Engine> engine = make_inline_engine();
  const ReadMethod method{engine.get()};
  WorkCounter tickets(waiting_.size());
  const auto lane = [&] {
    MemberReader reader(context_, method);
    const Buffer buffer(part_bytes + page_bytes);
    while (const auto number = tickets.next()) {
      const auto& [candidate, split] = waiting_[*number];
      std::string record = to_record(digest_of(context_, candidate.sample, reader, buffer));
      put(record, static_cast<std::uint8_t>(~static_cast<unsigned>(split)));
      put_sample(record, candidate.sample);
      put(record, candidate.split);
      put(record, candidate.class_id.value_or(no_class));
      by_digest_.add(record);
    }
  };
  context_.job.run_workers(std::min<std::size_t>(context_.job.threads(), descriptor_allowance()),
                           lane);
  waiting_.clear();
}

void Deduplicator::drain(const CandidateSink& keep) {
  digest_waiting();
  std::optional<Digest> kept_digest;
  Candidate kept;
  Candidate candidate;
  by_digest_.drain([&](std::string_view record) {
    std::optional<Digest> digest;
    from_record(record, digest);
    parse_sample(record.substr(to_record(digest).size() + 1), candidate.sample);
    ByteReader tail(record.substr(record.size() - sizeof candidate.split - sizeof no_class));
    candidate.split = tail.get<std::uint8_t>();
    candidate.class_id = tail.get<std::uint32_t>();
    if (candidate.class_id == no_class) candidate.class_id.reset();
    if (digest && digest == kept_digest) {
      drop(candidate, kept);
      return;
    }
    keep(candidate);
    kept_digest = digest;
    std::swap(kept, candidate);
  });
}

void Deduplicator::drop(const Candidate& copy, const Candidate& kept) const {
  const std::string& original = kept.sample.first_file().path;
  context_.skips.add_filtered(copy.sample.skipped(
      copy.sample.first_file(),
      {.reason = "duplicate", .message = "it is an exact copy of " + original}));
  if (label_of(copy) == label_of(kept)) return;
  context_.findings.add(
      Severity::warning, "label_conflict", context_.locate(copy.sample.first_file()),
      fmt::format("it was dropped for its copy {}, which has another class", original));
}

}  // namespace shard
