// Walks the sources, groups their files into samples, and chooses the samples to check.
#include "jobs/check/loose_listing.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/shard/format_traits.h"
#include "jobs/audit/statistics.h"
#include "source/files/file_names.h"
#include "source/files/walk.h"

namespace shard {
namespace {

constexpr std::size_t typical_files = 24;

/// Counts the files that are not checked for one reason, and remembers the first.
struct IgnoredFiles {
  std::uint64_t count = 0;
  Location first;

  void add(const Sources& sources, const Entry& file) {
    if (count++ == 0) first.path = sources[file.source].locate(file.path);
  }
};

/// A label whose image is not there, as opposed to a README or a list of classes.
bool is_orphan_label(const Entry& file) {
  const SplitName name = split_name(file.name);
  const std::string stem = ascii_lower(base_name(name.stem));
  return content_rank(name.field) > 0 && !stem.starts_with("readme") && !is_split_name(stem) &&
         !is_one_of(stem,
                    std::array{"classes", "labels", "licence", "license", "notes", "trainval"});
}

/// The steps of list_loose_samples(), and what they share.
struct LooseLister {
  Job& job;
  const Sources& sources;
  const audit::AuditConfig& config;
  FindingLog& findings;
  LooseListing listing{LenientFolderLabeler(sources)};
  RecordFile candidates{File::temporary(temporary_folder())};
  std::uint64_t with_image = 0;
  std::uint64_t without_image = 0;
  std::uint64_t other_files = 0;
  IgnoredFiles containers{};
  IgnoredFiles orphans{};

  void gather() {
    const ListingRules no_rules;
    Listing entries(job, no_rules, temporary_folder(),
                    job.memory_for(memory_share::loose_files_sort));
    job.begin_step("scanning");
    walk_sources(job, sources, {}, entries);
    const auto take = [&](const LooseSample& sample) {
      ++(is_loose_image(sample[0]) ? with_image : without_image);
      candidates.append(encode_loose_sample(sample));
    };
    LenientGrouper grouper(job, sources, listing.folders, findings);
    entries.drain([&](Entry entry) {
      if (entry.kind == EntryKind::folder) {
        listing.folders.add_folder(entry);
      } else if (entry.kind == EntryKind::junk || (!config.is_audit() && !is_loose_image(entry))) {
        ++other_files;
      } else if (!config.is_audit()) {
        take({{std::move(entry)}});
      } else if (archive_stem(entry.name) || format_by_name(entry.name)) {
        containers.add(sources, entry);
      } else if (!config.reads_labels() || !grouper.add_coco(entry)) {
        grouper.add({std::move(entry)});
      }
    });
    grouper.drain(take);
    candidates.flush();
  }

  void choose(Part part) {
    // A README among images is not a sample, and one logo does not make a set of texts an image
    // dataset.
    const bool needs_image =
        with_image * 10 > without_image || containers.count > without_image / 10;
    listing.population = with_image + (needs_image ? 0 : without_image);
    const std::vector<std::uint64_t> drawn =
        audit::draw(config.sample, listing.population, config.seed);
    RecordFile::RangeReader reader = candidates.reader();
    for (std::uint64_t count = 0; const auto record = reader.next();) {
      const LooseSample sample = parse_loose_sample(*record);
      if (needs_image && !is_loose_image(sample[0])) {
        other_files += sample.size();
        if (is_orphan_label(sample[0])) orphans.add(sources, sample[0]);
      } else if (const std::uint64_t number = count++;
                 part.takes(number) &&
                 (config.sample == 0 || std::ranges::binary_search(drawn, number))) {
        keep(sample, *record);
      }
    }
    listing.records.flush();
  }

  void keep(const LooseSample& sample, std::string_view record) {
    ++listing.samples;
    for (const LooseFile& file : sample) listing.bytes += file.size;
    listing.records.append(record);
    const LooseFile& first = sample[0];
    if (listing.typical.size() < typical_files && first.kind == EntryKind::file && first.size > 0)
      listing.typical.push_back({sources[first.source].folder.get(), first.path});
  }

  void report() const {
    if (other_files > 0) {
      findings.add(Severity::note, "not_images", {},
                   fmt::format("not checked, as litter or for want of {}: {}",
                               config.is_audit() ? "a picture" : "an image's extension",
                               counted(other_files, "file")));
    }
    if (containers.count > 0) {
      findings.add(Severity::warning, "unopened_archives", containers.first,
                   fmt::format("shards and archives among loose files are not looked into ({} in "
                               "all); name the shards themselves, and pack the archives",
                               with_commas(containers.count)));
    }
    if (orphans.count > 0 && config.annotations) {
      findings.add(Severity::warning, "unpaired_labels", orphans.first,
                   fmt::format("no picture goes with it, so it was not checked ({} in all); give "
                               "each its picture's name, beside it or in a twin folder `labels`",
                               counted(orphans.count, "such label")));
    }
  }
};

}  // namespace

LooseListing list_loose_samples(Job& job, const Sources& sources, const audit::AuditConfig& config,
                                Part part, FindingLog& findings) {
  LooseLister lister{job, sources, config, findings};
  lister.gather();
  lister.choose(part);
  lister.report();
  return std::move(lister.listing);
}

}  // namespace shard
