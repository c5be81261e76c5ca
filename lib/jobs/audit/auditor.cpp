// Runs the audit's two passes over the sample records, and picks the thumbnails.
#include "jobs/audit/auditor.h"

#include <fmt/format.h>

#include "base/file_tally.h"
#include "base/wording.h"
#include "jobs/audit/duplicates/duplicate_finder.h"
#include "jobs/audit/histograms.h"
#include "jobs/audit/labels/label_statistics.h"
#include "jobs/audit/labels/mask_sizes.h"

namespace shard::audit {
namespace {

std::vector<std::string> error_sources(const AuditConfig& config) {
  std::vector<std::string> sources;
  if (config.validates) sources.emplace_back("images");
  if (config.annotations) sources.emplace_back("annotations");
  if (config.duplicates != Duplicates::none) sources.emplace_back("label conflicts");
  if (!config.verdicts_file.empty()) sources.emplace_back("verdicts");
  return sources;
}

/// Finds the samples that the first few findings of each kind are about, by position in `listed`.
std::map<std::size_t, SampleRecord> samples_of(const std::vector<Finding>& listed,
                                               const SampleRecords& records) {
  // A finding identifies its sample by key, or a loose image by path.
  std::multimap<std::string_view, std::size_t> sought;
  std::map<std::pair<Severity, std::string_view>, std::size_t> counts;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const Location& where = listed[i].where;
    if (++counts[{listed[i].severity, listed[i].code}] <= AuditResult::max_thumbnails_per_code)
      sought.emplace(where.key.empty() ? where.path : where.key, i);
  }
  std::map<std::size_t, SampleRecord> found;
  const auto offer = [&](const std::string& name, const SampleRecord& record) {
    for (auto [one, end] = sought.equal_range(name); one != end; ++one) {
      const Location& where = listed[one->second].where;
      // Keys may repeat. The right sample is in the same shard, and is the first to end after the
      // finding's offset.
      if (where.shard != record.where.shard) continue;
      if (!where.shard.empty() &&
          (where.path != record.where.path || where.offset > record.last_offset))
        continue;
      const auto [best, is_new] = found.try_emplace(one->second, record);
      if (record.last_offset < best->second.last_offset) best->second = record;
    }
  };
  records.for_each([&](RecordId, const SampleRecord& record) {
    if (record.is_other) return;
    offer(record.name, record);
    if (record.where.shard.empty()) offer(record.where.path, record);
  });
  return found;
}

}  // namespace

Auditor::Auditor(Job& job, const AuditConfig& config, FindingLog& findings)
    : job_(job),
      config_(config),
      findings_(findings),
      inspector_(job, config, findings),
      groups_(job, config, findings) {
  if (config.is_audit()) records_.emplace(job, job.memory_for(memory_share::sample_records_sort));
}

void Auditor::expect(std::uint64_t samples) const {
  if (config_.duplicates == Duplicates::near) DuplicateFinder::require_memory(job_, samples);
}

void Auditor::add(const SampleInput& sample) {
  const SampleRecord record = inspector_.inspect(sample);
  if (records_) records_->add(record);
}

AuditResult Auditor::finish(bool saw_all) {
  inspector_.sample_rates().warn_if_mixed(findings_);
  if (!records_) return {};
  job_.begin_step("summarizing");
  Histograms histograms;
  LabelStatistics labels(config_, findings_);
  DuplicateFinder duplicates(job_, config_, *records_, findings_);
  MaskSizes masks(job_, findings_);
  std::uint64_t with_image = 0;
  FileTally featureless;
  records_->close([&](RecordId id, const SampleRecord& record) {
    duplicates.add(id, record);
    if (record.is_other) return;
    histograms.add(record);
    labels.add(record);
    if (config_.annotations) masks.survey(record);
    with_image += record.image_bytes > 0 ? 1 : 0;
    if (record.width > 0 && !record.perceptual_hash && !record.is_faulty)
      featureless.add(record.name);
  });
  duplicates.search();
  records_->for_each([&](RecordId id, SampleRecord& record) {
    duplicates.annotate(id, record);
    if (record.is_other) return;
    labels.annotate(record);
    masks.add(record);
    groups_.add(record);
    faulty_samples_ += record.is_faulty ? 1 : 0;
  });
  masks.finish();

  if (config_.decodes() && with_image == 0) {
    findings_.add(Severity::warning, "no_images", {},
                  "no sample has an image, so the checks for image quality and near duplicates had "
                  "nothing to do");
  }
  if (config_.duplicates == Duplicates::near && featureless.count > 0) {
    findings_.add(Severity::note, "featureless", {},
                  fmt::format("{} too little detail for the near-duplicate search (first: {}). "
                              "Such images were only checked for exact duplicates",
                              counted(featureless.count, "image") +
                                  (featureless.count == 1 ? " has" : " have"),
                              featureless.first));
  }
  AuditResult result{.histograms = histograms.bins(),
                     .classes = labels.finish(saw_all),
                     .breakdowns = groups_.finish(saw_all),
                     .error_sources = error_sources(config_)};
  if (config_.duplicates != Duplicates::none)
    result.duplicates = duplicates.finish(listed_duplicates_);
  return result;
}

std::vector<WantedThumbnail> Auditor::want_thumbnails(CheckResult& result) const {
  std::vector<WantedThumbnail> wanted;
  if (!config_.thumbnails || !records_) return wanted;
  for (std::size_t i = 0;
       i < std::min(listed_duplicates_.size(), DuplicateSummary::max_with_thumbnails); ++i) {
    std::vector<Duplicate>& listed = result.audit.duplicates.value().listed[i].listed;
    for (std::size_t k = 0; k < std::min(listed.size(), DuplicateGroup::max_thumbnails); ++k)
      wanted.push_back({records_->at(listed_duplicates_[i][k]), &listed[k].thumbnail});
  }

  for (auto& [position, record] : samples_of(result.findings.listed, *records_)) {
    const auto box = record.boxes.find(result.findings.listed[position].code);
    if (box != record.boxes.end()) result.audit.boxes.emplace(position, box->second);
    wanted.push_back({std::move(record), &result.audit.thumbnails[position]});
  }
  std::erase_if(wanted, [](const WantedThumbnail& one) { return one.record.width == 0; });
  return wanted;
}

}  // namespace shard::audit
