#include "jobs/audit/duplicates/duplicate_finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/record.h"
#include "formats/common/text.h"
#include "jobs/audit/duplicates/near_search.h"

namespace shard::audit {
namespace {

std::size_t sort_memory(const Job& job) { return job.memory_for(memory_share::audit_sort); }
std::uint64_t search_memory(const Job& job) { return job.memory_for(memory_share::near_search); }

/// A record that sorts as the numbers do.
std::string numbers(std::initializer_list<std::uint64_t> values) {
  std::string record;
  for (const std::uint64_t value : values) put_big_endian(record, value);
  return record;
}

std::uint64_t number_at(std::string_view record, std::size_t position) {
  return big_endian<std::uint64_t>(record.substr(8 * position, 8));
}

bool are_equal(const SampleRecord& a, const SampleRecord& b) {
  return a.digest && a.digest == b.digest;
}

std::string name_of(const SampleRecord& record) {
  return record.is_other && !record.where.shard.empty()
             ? fmt::format("{} in {}", record.name, record.where.path)
         : record.is_other ? record.where.path
                           : record.name;
}

}  // namespace

DuplicateFinder::DuplicateFinder(Job& job, const AuditConfig& config, const SampleRecords& records,
                                 FindingLog& findings)
    : job_(job),
      config_(config),
      records_(records),
      findings_(findings),
      digests_(job, temporary_folder(), sort_memory(job)),
      prints_(File::temporary(temporary_folder())),
      members_(job, temporary_folder(), sort_memory(job)),
      remarks_(File::temporary(temporary_folder())),
      keys_(config.duplicate_keys_file) {
  are_keys_unique_ =
      config.duplicate_keys_file.empty() ||
      std::ranges::count(findings.findings().counts, "duplicate_key", &FindingCount::code) == 0;
  if (are_keys_unique_) return;
  findings.add(Severity::error, "ambiguous_keys", {.path = config.duplicate_keys_file},
               "it was left empty, since keys repeat and removing by key would take the originals "
               "too; first give each sample its own with `shardpack convert --rekey`");
}

void DuplicateFinder::require_memory(const Job& job, std::uint64_t pictures) {
  const std::uint64_t needed = near_search_bytes(pictures) + (pictures * sizeof(RecordId));
  if (pictures > UINT32_MAX)
    throw Error(ErrorKind::usage, {}, "near copies can be sought among 4 billion samples at most");
  if (needed <= search_memory(job)) return;
  throw Error(ErrorKind::usage, {},
              fmt::format("the search for near copies among {} does not fit in memory; pass "
                          "--memory {}M or more, or use --duplicates exact",
                          counted(pictures, "sample"), divide_up(needed * 4 / 3, 1 << 20) + 1));
}

void DuplicateFinder::add(RecordId place, const SampleRecord& record) {
  if (record.digest) digests_.add(numbers({(*record.digest)[0], (*record.digest)[1], place}));
  if (!record.print) return;
  prints_.append(to_record(place, record.print->even, record.print->odd));
  ++print_count_;
}

void DuplicateFinder::search() {
  job_.begin_step("comparing");
  Sorter links(job_, temporary_folder(), sort_memory(job_));
  link_equals(links);
  link_neighbours(links);

  Sorter remarks(job_, temporary_folder(), sort_memory(job_));
  std::optional<RecordId> settled;
  links.drain([&](std::string_view record) {
    const Link link{number_at(record, 0), number_at(record, 1), number_at(record, 2)};
    if (std::exchange(settled, link.copy) != link.copy) settle(link, remarks);
  });
  remarks.drain([&](std::string_view record) { remarks_.append(record); });
  remarks_.flush();
  next_remark_ = unread_remarks_.emplace(remarks_.reader()).next();
}

void DuplicateFinder::link_equals(Sorter& links) {
  std::optional<Digest> digest;
  RecordId first = 0;
  digests_.drain([&](std::string_view record) {
    const Digest own{number_at(record, 0), number_at(record, 1)};
    const RecordId place = number_at(record, 2);
    if (std::exchange(digest, own) != own) first = place;
    if (first != place) links.add(numbers({place, first, first}));
  });
}

void DuplicateFinder::link_neighbours(Sorter& links) {
  if (print_count_ == 0) return;
  require_memory(job_, print_count_);
  std::vector<RecordId> places(print_count_);
  std::vector<image::PerceptualHash> prints(print_count_);
  prints_.flush();
  RecordFile::Reader reader = prints_.reader();
  for (std::size_t i = 0; i < prints.size(); ++i)
    from_record(reader.next().value(), places[i], prints[i].even, prints[i].odd);

  auto [first, crowded] = find_neighbours(job_, prints, config_.near_bits,
                                          search_memory(job_) - (places.size() * sizeof(RecordId)));
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first[i] == i) continue;
    const RecordId original = places[first[i]];
    first[i] = first[first[i]];  // which has become its group's root
    links.add(numbers({places[i], original, places[first[i]]}));
  }
  if (crowded == 0) return;
  findings_.add(Severity::warning, "crowded_search", {},
                fmt::format("{} so like hundreds of others that near copies of them may have been "
                            "missed; exact ones were not",
                            counted(crowded, "picture") + (crowded == 1 ? " is" : " are")));
}

void DuplicateFinder::settle(const Link& link, Sorter& remarks) {
  const SampleRecord copy = records_.at(link.copy);
  if (copy.is_other) return;
  const SampleRecord original = records_.at(link.original);
  const auto report = [&](Severity severity, const char* code, std::string message) {
    findings_.add(severity, code, copy.where, std::move(message));
    remarks.add(numbers({link.copy}) + code);
  };
  const std::string relation = fmt::format(
      "it is {} copy of {}", are_equal(copy, original) ? "an exact" : "a near", name_of(original));
  const bool is_leak = original.is_other || original.split != copy.split;
  if (is_leak) {
    report(Severity::error, "leakage",
           original.is_other ? relation + "; remove it"
                             : fmt::format("{} in the split {}; remove it from {}", relation,
                                           original.split, copy.split));
  } else {
    report(Severity::warning, "duplicate", relation);
  }
  if (!copy.classes.empty() && !original.classes.empty() && copy.classes != original.classes) {
    report(Severity::warning, "label_conflict",
           fmt::format("it is labelled '{}', but its copy {} is labelled '{}'",
                       clipped(copy.label(), 100), original.name, clipped(original.label(), 100)));
    remarks.add(numbers({link.original}) + "label_conflict");
    ++summary_.label_conflicts;
  }
  ++summary_.copies;
  summary_.leaked += is_leak ? 1 : 0;
  members_.add(numbers({link.root, link.copy}));
  // A name with a line break must not become two names.
  const bool is_one_line =
      copy.name.find_first_of(std::string_view("\r\n\0", 3)) == std::string::npos;
  if (are_keys_unique_) keys_.add_line(is_one_line ? copy.name : printable(copy.name));
}

void DuplicateFinder::judge(RecordId place, SampleRecord& record) {
  for (; next_remark_ && number_at(*next_remark_, 0) == place;
       next_remark_ = unread_remarks_->next()) {
    const std::string_view code = next_remark_->substr(sizeof place);
    record.codes.emplace(code);
    // Which of two labels is the wrong one cannot be told, so both count.
    record.is_faulty = record.is_faulty || code == "label_conflict";
  }
}

DuplicateSummary DuplicateFinder::finish(std::vector<std::vector<RecordId>>& pictured) {
  std::optional<RecordId> root;
  members_.drain([&](std::string_view record) {
    if (std::exchange(root, number_at(record, 0)) != number_at(record, 0) &&
        ++summary_.groups <= DuplicateSummary::max_listed) {
      summary_.listed.push_back({.samples = 1});
      pictured.push_back({*root});
    }
    if (summary_.groups > DuplicateSummary::max_listed) return;
    if (++summary_.listed.back().samples <= DuplicateGroup::max_listed)
      pictured.back().push_back(number_at(record, 1));
  });
  for (std::size_t i = 0; i < pictured.size(); ++i) {
    const SampleRecord first = records_.at(pictured[i].front());
    for (const RecordId place : pictured[i]) {
      const SampleRecord one = records_.at(place);
      summary_.listed[i].listed.push_back({one.name, one.where.path, one.split,
                                           clipped(one.label(), 200), one.is_other,
                                           are_equal(one, first), one.width, one.height});
    }
  }
  keys_.commit();
  return std::move(summary_);
}

}  // namespace shard::audit
