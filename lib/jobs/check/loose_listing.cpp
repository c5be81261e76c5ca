#include "jobs/check/loose_listing.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"
#include "formats/shard/format_traits.h"
#include "jobs/audit/statistics.h"
#include "source/files/file_names.h"
#include "source/files/walk.h"
#include "source/samples/lenient/lenient_grouper.h"

namespace shard {
namespace {

constexpr std::size_t typical_files = 24;

/// Some files of one kind.
struct Passed {
  std::uint64_t count = 0;
  Location first;

  void add(const Sources& sources, const Entry& file) {
    if (count++ == 0) first.path = sources[file.source].locate(file.path);
  }
};

/// A label whose picture is not there, as opposed to a README or a list of classes.
bool is_orphan_label(const Entry& file) {
  const SplitName name = split_name(file.name);
  const std::string stem = ascii_lower(base_name(name.stem));
  return content_rank(name.field) > 0 && !stem.starts_with("readme") && !is_split_name(stem) &&
         !is_one_of(stem,
                    std::array{"classes", "labels", "licence", "license", "notes", "trainval"});
}

class Lister {
 public:
  Lister(Job& job, const Sources& sources, const audit::AuditConfig& config, FindingLog& findings)
      : job_(job),
        sources_(sources),
        config_(config),
        findings_(findings),
        listing_{LenientFolderLabeler(sources)} {}

  LooseListing list(Part part) {
    gather();
    choose(part);
    report();
    return std::move(listing_);
  }

 private:
  void gather() {
    const ListingRules no_rules;
    Listing entries(job_, no_rules, temporary_folder(),
                    job_.memory_for(memory_share::loose_files_sort));
    job_.begin_step("scanning");
    walk_sources(job_, sources_, {}, entries);
    const auto take = [&](const LooseSample& sample) {
      ++(is_loose_image(sample[0]) ? with_image_ : without_image_);
      all_.append(encode_loose_sample(sample));
    };
    LenientGrouper pairer(job_, sources_, listing_.folders, findings_);
    entries.drain([&](Entry entry) {
      if (entry.kind == EntryKind::folder) {
        listing_.folders.add_folder(entry);
      } else if (entry.kind == EntryKind::junk || (!config_.is_audit() && !is_loose_image(entry))) {
        ++other_files_;
      } else if (!config_.is_audit()) {
        take({{std::move(entry)}});
      } else if (archive_stem(entry.name) || format_by_name(entry.name)) {
        containers_.add(sources_, entry);
      } else if (!config_.reads_labels() || !pairer.add_coco(entry)) {
        pairer.add({std::move(entry)});
      }
    });
    pairer.drain(take);
    all_.flush();
  }

  void choose(Part part) {
    // A README among pictures is no sample, and nor does a logo make pictures of a set of texts.
    const bool needs_image =
        with_image_ * 10 > without_image_ || containers_.count > without_image_ / 10;
    listing_.in_all = with_image_ + (needs_image ? 0 : without_image_);
    const std::vector<std::uint64_t> drawn =
        audit::draw(config_.sample, listing_.in_all, config_.seed);
    RecordFile::Reader reader = all_.reader();
    for (std::uint64_t count = 0; const auto record = reader.next();) {
      const LooseSample sample = parse_loose_sample(*record);
      if (needs_image && !is_loose_image(sample[0])) {
        other_files_ += sample.size();
        if (is_orphan_label(sample[0])) orphans_.add(sources_, sample[0]);
      } else if (const std::uint64_t number = count++;
                 part.takes(number) &&
                 (config_.sample == 0 || std::ranges::binary_search(drawn, number))) {
        keep(sample, *record);
      }
    }
    listing_.records.flush();
  }

  void keep(const LooseSample& sample, std::string_view record) {
    ++listing_.samples;
    for (const LooseFile& file : sample) listing_.bytes += file.size;
    listing_.records.append(record);
    const LooseFile& first = sample[0];
    if (listing_.typical.size() < typical_files && first.kind == EntryKind::file && first.size > 0)
      listing_.typical.push_back({sources_[first.source].folder.get(), first.path});
  }

  void report() const {
    if (other_files_ > 0) {
      findings_.add(Severity::note, "not_images", {},
                    fmt::format("not checked, as litter or for want of {}: {}",
                                config_.is_audit() ? "a picture" : "an image's extension",
                                counted(other_files_, "file")));
    }
    if (containers_.count > 0) {
      findings_.add(Severity::warning, "unopened_archives", containers_.first,
                    fmt::format("shards and archives among loose files are not looked into ({} in "
                                "all); name the shards themselves, and pack the archives",
                                grouped(containers_.count)));
    }
    if (orphans_.count > 0 && config_.annotations) {
      findings_.add(Severity::warning, "unpaired_labels", orphans_.first,
                    fmt::format("no picture goes with it, so it was not checked ({} in all); give "
                                "each its picture's name, beside it or in a twin folder `labels`",
                                counted(orphans_.count, "such label")));
    }
  }

  Job& job_;
  const Sources& sources_;
  const audit::AuditConfig& config_;
  FindingLog& findings_;
  LooseListing listing_;
  RecordFile all_{File::temporary(temporary_folder())};
  std::uint64_t with_image_ = 0;
  std::uint64_t without_image_ = 0;
  std::uint64_t other_files_ = 0;
  Passed containers_;
  Passed orphans_;
};

}  // namespace

LooseListing list_loose_samples(Job& job, const Sources& sources, const audit::AuditConfig& config,
                                Part part, FindingLog& findings) {
  return Lister(job, sources, config, findings).list(part);
}

}  // namespace shard
