#include "audit/auditor.h"

#include <fmt/format.h>

#include "audit/census.h"
#include "audit/copies.h"
#include "audit/histograms.h"
#include "audit/pictured.h"
#include "core/words.h"

namespace shard::audit {
namespace {

std::vector<std::string> error_sources(const Brief& brief) {
  std::vector<std::string> sources;
  for (const auto& [is_on, name] :
       {std::pair(brief.validates, "images"), std::pair(brief.annotations, "annotations"),
        std::pair(brief.duplicates != Duplicates::none, "label conflicts"),
        std::pair(!brief.verdicts_file.empty(), "verdicts")}) {
    if (is_on) sources.emplace_back(name);
  }
  return sources;
}

}  // namespace

Auditor::Auditor(Job& job, const Brief& brief, FindingLog& findings)
    : job_(job),
      brief_(brief),
      findings_(findings),
      inspector_(job, brief, findings),
      groups_(job, brief, findings) {
  if (brief.is_audit()) dossiers_.emplace(job, job.memory_bytes() / 4);
}

void Auditor::expect(std::uint64_t samples) const {
  if (brief_.duplicates == Duplicates::near) Copies::require_memory(job_, samples);
}

void Auditor::add(const Subject& subject) {
  const Dossier dossier = inspector_.inspect(subject);
  if (dossiers_) dossiers_->add(dossier);
}

AuditResult Auditor::finish(bool saw_all) {
  if (!dossiers_) return {};
  job_.begin_step("summing up");
  Histograms histograms;
  LabelCensus labels(brief_, findings_);
  Copies copies(job_, brief_, *dossiers_, findings_);
  Counts counts;
  dossiers_->close([&](Dossiers::Place place, const Dossier& dossier) {
    copies.add(place, dossier);
    if (dossier.is_other) return;
    histograms.add(dossier);
    labels.add(dossier);
    counts.pictures += dossier.picture_bytes > 0 ? 1 : 0;
    counts.featureless += dossier.width > 0 && !dossier.print && !dossier.is_faulty ? 1U : 0U;
  });
  copies.search();
  dossiers_->for_each([&](Dossiers::Place place, Dossier& dossier) {
    copies.judge(place, dossier);
    if (dossier.is_other) return;
    labels.judge(dossier);
    groups_.add(dossier);
    faulty_samples_ += dossier.is_faulty ? 1 : 0;
  });

  say_what_lacks(counts);
  AuditResult result{.histograms = histograms.bins(),
                     .classes = labels.finish(saw_all),
                     .breakdowns = groups_.finish(saw_all),
                     .error_sources = error_sources(brief_)};
  if (brief_.duplicates != Duplicates::none) result.duplicates = copies.finish(listed_copies_);
  return result;
}

void Auditor::say_what_lacks(Counts counts) const {
  if (brief_.decodes() && counts.pictures == 0) {
    findings_.add(Severity::warning, "no_images", {},
                  "no sample has an image, so none was scored or compared by its looks");
  }
  if (brief_.duplicates == Duplicates::near && counts.featureless > 0) {
    findings_.add(Severity::note, "featureless", {},
                  fmt::format("compared only byte for byte, for want of detail: {}",
                              counted(counts.featureless, "picture")));
  }
}

std::vector<WantedThumbnail> Auditor::want_thumbnails(CheckResult& result) const {
  std::vector<WantedThumbnail> wanted;
  if (!brief_.thumbnails || !dossiers_) return wanted;
  for (std::size_t i = 0; i < std::min(listed_copies_.size(), Pictured::groups); ++i) {
    std::vector<Duplicate>& listed = result.audit.duplicates.value().listed[i].listed;
    for (std::size_t k = 0; k < std::min(listed.size(), Pictured::samples_per_group); ++k)
      wanted.push_back({dossiers_->at(listed_copies_[i][k]), &listed[k].thumbnail});
  }

  // A finding names its sample by key, or is about a loose picture itself.
  const auto name_in = [](const Location& where) -> const std::string& {
    return where.key.empty() ? where.path : where.key;
  };
  std::multimap<std::string_view, std::size_t> sought;
  std::map<std::string_view, std::size_t> counts;
  for (std::size_t i = 0; i < result.findings.listed.size(); ++i) {
    const Finding& finding = result.findings.listed[i];
    if (++counts[finding.code] <= Pictured::findings_per_code)
      sought.emplace(name_in(finding.where), i);
  }
  dossiers_->for_each([&](Dossiers::Place, const Dossier& dossier) {
    if (dossier.is_other) return;
    for (const std::string& name : {dossier.name, dossier.where.path}) {
      const auto [first, end] = sought.equal_range(name);
      if (name != dossier.name && !dossier.where.shard.empty()) continue;
      for (auto one = first; one != end; ++one)
        wanted.push_back({dossier, &result.audit.thumbnails[one->second]});
      sought.erase(first, end);
    }
  });
  std::erase_if(wanted, [](const WantedThumbnail& one) { return one.dossier.width == 0; });
  return wanted;
}

}  // namespace shard::audit
