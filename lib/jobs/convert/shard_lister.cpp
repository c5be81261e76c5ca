// Lists shards from their indexes or by scanning them, and decides what repair can save.
#include "jobs/convert/shard_lister.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "reader/scan/column_survey.h"

namespace shard {
namespace {

constexpr std::uint64_t max_shown_bytes = 16 << 20;
/// A damaged file can claim any number of samples, and each takes a line in the list of skips.
constexpr std::uint64_t max_unnamed_losses = 10'000'000;

std::uint64_t spool_allowance(std::uint64_t max_expansion, const ShardSet& set) {
  double bytes = 0;
  for (const ShardFile& shard : set.shards) {
    bytes += std::max(
        static_cast<double>(shard.bytes) * static_cast<double>(max_expansion),
        shard.recorded != nullptr ? static_cast<double>(shard.recorded->uncompressed_bytes) : 0);
  }
  return static_cast<std::uint64_t>(std::min(bytes, 0x1p62));
}

std::vector<std::string> fields_of(const ScannedSample& sample) {
  std::vector<std::string> fields;
  fields.reserve(sample.members.size());
  for (const ScannedMember& member : sample.members) fields.emplace_back(member.field);
  std::ranges::sort(fields);
  return fields;
}

/// A user who runs repair expects the same columns in the output.
void warn_of_changed_columns(const row::Survey& survey, const FormatTraits& format,
                             FindingLog& findings) {
  if (!format.is_writable) {
    findings.add(Severity::warning, "changed_format", {},
                 fmt::format("shardpack does not write {}, so the repaired shards are WebDataset "
                             "tars. Update the code that reads these shards",
                             format.title));
    return;
  }
  const std::map<std::string, std::string> fields = survey.foreign_columns();
  if (fields.empty()) return;
  std::vector<std::string> examples;
  for (const auto& [column, field] : fields) {
    // The columns of images and labels have other names in each format.
    if (field != column && field != label_field && !field.ends_with('*'))
      examples.push_back(fmt::format("{} becomes {}", column, field));
  }
  findings.add(
      Severity::warning, "changed_columns", {},
      fmt::format("another tool wrote these shards, so the repaired shards use shardpack's column "
                  "names and types{}. Floats and lists become JSON text, and a column __key__ is "
                  "added. Update the code that reads these shards",
                  examples.empty() ? "" : fmt::format(" ({})", listed(examples, 3))));
}

}  // namespace

/// Decides by a first scan which samples can be trusted in a shard without an index, whose members
/// have no checksums.
class SalvageCheck {
 public:
  SalvageCheck(Job& job, const ScanSettings& settings, const BlockRing& ring,
               const ShardFile& shard, const row::Survey& columns) {
    constexpr std::size_t max_sets = 1000;
    std::map<std::vector<std::string>, std::uint64_t> counts;
    const auto count = [&](const ScannedSample& sample) {
      if (counts.size() < max_sets) ++counts[fields_of(sample)];
    };
    FindingLog found;
    end_ = scan_shard(job, settings, ring, shard, found,
                      {.take = count, .on_damaged = [](auto&&...) {}, .columns = &columns})
               .end;
    if (!counts.empty())
      usual_fields_ =
          std::ranges::max_element(counts, {}, [](const auto& set) { return set.second; })->first;
    has_own_checksums_ = shard.type.traits().has_record_checksums;
    is_changed_somewhere_ =
        std::ranges::count(found.findings().counts, "checksum_mismatch", &FindingCount::code) > 0;
  }

  [[nodiscard]] bool trusts(const ScannedSample& sample, Salvage salvage_kind) const {
    if (has_own_checksums_) return true;
    const auto overlaps = [&](const auto& hole) {
      return hole.first < sample.end && sample.offset < hole.second;
    };
    const bool is_unproven =
        !end_.failure.empty() && !end_.is_cut && sample.end > end_.verified_bytes;
    if (is_changed_somewhere_ || is_unproven || std::ranges::any_of(end_.holes, overlaps))
      return false;
    return salvage_kind == Salvage::payloads ||
           (!usual_fields_.empty() && std::ranges::includes(fields_of(sample), usual_fields_));
  }

 private:
  StreamEnd end_;
  std::vector<std::string> usual_fields_;
  bool has_own_checksums_ = false;
  bool is_changed_somewhere_ = false;
};

/// Lists one shard.
class ShardLister::ShardListing {
 public:
  ShardListing(ShardLister& lister, std::size_t number, const ListedSampleSink& visit)
      : lister_(lister),
        context_(lister.context_),
        number_(number),
        shard_(lister.set_.shards[number]),
        visit_(visit) {}

  void run(const BlockRing& ring) {
    std::optional<Index> index = shard_.recorded != nullptr
                                     ? load_index_if_valid(shard_.index_folder(), *shard_.recorded)
                                     : std::nullopt;
    open_container();
    const bool salvages = lister_.options_.salvages;
    const bool must_scan = lister_.options_.must_scan && lister_.options_.must_scan(number_);
    if (index && !spool_ && !salvages && !must_scan && shard_.bytes == shard_.recorded->bytes) {
      visit_indexed(*index, [&](const ScannedSample& sample) { take(sample); });
      context_.job.advance(index->samples(), shard_.bytes);
      return;
    }
    if (salvages && !index)
      salvage_check_.emplace(context_.job, lister_.settings_, ring, shard_, lister_.columns_);
    index.reset();
    read(ring);
  }

 private:
  void open_container() {
    if (!shard_.type.is_uncompressed()) {
      const archive::Spools::Spool& spool = spool_.emplace(lister_.spools_, shard_.name()).spool();
      start_ = {spool.container, spool.size};
    }
    const std::shared_ptr<const ReadableFile> opened = shard_.open();
    const std::shared_ptr<const File> file(opened, opened->as_file());
    const FileStamp stamp = file->status().stamp;
    modified_ = shard_.pipe_copy ? 0 : stamp.modified;
    if (lister_.corpus_) start_ = lister_.corpus_->start_of(number_);
    if (spool_ || lister_.corpus_) return;
    const bool holds_open =
        shard_.pipe_copy || Containers::can_hold_open(lister_.set_.shards.size());
    start_.container =
        context_.containers.add({holds_open ? file : nullptr, source_,
                                 shard_.pipe_copy ? "" : shard_.path.filename().native(), stamp});
  }

  void read(const BlockRing& ring) {
    SampleConsumer consumer{
        .take = [&](const ScannedSample& sample) { salvage(sample, Salvage::payloads); },
        .wants_payload = [&](const ScannedMember& member) { return is_shown(member); },
        .wants_checksums = true,
        .on_junk =
            [&](std::string_view path) {
              context_.skips.add_other(EntryKind::junk, std::string(path));
            },
        .on_empty_row = [&](std::string_view key) { list_empty_row(key); },
        .columns = &lister_.columns_};
    if (lister_.options_.salvages) {
      consumer.on_damaged = [&](const ScannedSample& sample, Salvage salvage_kind) {
        salvage(sample, salvage_kind);
      };
    }
    if (spool_) consumer.on_bytes = [&](Bytes bytes) { spool_->append(bytes); };
    FindingLog found;
    const SampleCounts counts =
        lister_.corpus_
            ? lister_.corpus_->scan(number_, found, consumer)
            : scan_shard(context_.job, lister_.settings_, ring, shard_, found, consumer).counts;
    if (spool_) spool_->flush();
    if (lister_.options_.salvages) list_unnamed(counts.intact + counts.damaged + counts.lost);
    if (salvage_check_ && !shard_.type.traits().has_record_checksums &&
        (shard_.recorded == nullptr || found.findings().count(Severity::error) > 0)) {
      found.add(Severity::warning, "unproven", shard_.at(),
                "this shard has no per-sample checksums. The saved samples show no damage, but "
                "they cannot be proven intact");
    }
    FindingLog judged;
    judged.add(accept_if_empty(found.findings()));
    forward_findings(judged, lister_.options_.salvages, context_);
  }

  /// Parallel writers leave shards without samples. Such a shard is only a warning, unless a
  /// manifest lists it or a count file says that it has samples.
  [[nodiscard]] Findings accept_if_empty(Findings findings) const {
    if (shard_.recorded != nullptr || (shard_.external_count && shard_.external_count->samples > 0))
      return findings;
    const auto accept = [](auto& finding) {
      if (finding.code == "empty_shard")
        finding.severity = std::max(finding.severity, Severity::warning);
    };
    std::ranges::for_each(findings.listed, accept);
    std::ranges::for_each(findings.counts, accept);
    return findings;
  }

  [[nodiscard]] bool is_shown(const ScannedMember& member) const {
    const auto& shows_field = lister_.options_.shows_field;
    return shows_field && member.extent.size <= max_shown_bytes && shows_field(member.field);
  }

  void list_empty_row(std::string_view key) {
    ++accounted_;
    ++lister_.skipped_;
    context_.skips.add_filtered({.path = shard_.name().filename(),
                                 .reason = "empty_row",
                                 .message = "the row has no values",
                                 .key = std::string(key)});
  }

  /// Lists as skipped the samples whose keys the scan could not read.
  void list_unnamed(std::uint64_t samples) {
    const Skip skip{.path = shard_.name().filename(),
                    .reason = "damaged",
                    .message = "a sample in this shard could not be read, so its key is unknown"};
    for (std::uint64_t i = accounted_; i < std::min(samples, accounted_ + max_unnamed_losses);
         ++i) {
      context_.skips.add_filtered(skip);
      ++lister_.skipped_;
    }
  }

  void salvage(const ScannedSample& sample, Salvage salvage_kind) {
    ++accounted_;
    const bool is_whole = salvage_kind != Salvage::nothing &&
                          (!salvage_check_ || salvage_check_->trusts(sample, salvage_kind));
    if (!is_whole) ++lister_.skipped_;
    is_whole ? take(sample) : list_as_lost(context_, shard_, sample);
  }

  void take(const ScannedSample& seen) {
    assign_text(sample_.key, seen.key);
    sample_.members.resize(seen.members.size());
    for (std::size_t i = 0; i < seen.members.size(); ++i) {
      ScannedMember& from = seen.members[i];
      PlannedMember& member = sample_.members[i];
      assign_text(member.field, from.field);
      member.source = source_;
      seen.get_source(i, member.path);
      member.size = from.size();
      member.range = {start_.container, start_.offset + from.extent.offset, {}, from.extent.crc};
      member.modified = modified_;
      member.image.reset();
      member.media.reset();
      if (seen.index != nullptr) {
        member.image = seen.index->image(seen.index->first_member(seen.number) + i);
        member.media = seen.index->media(seen.index->first_member(seen.number) + i);
      }
      if (from.is_decoded) member.range = {ContainerRange::in_plan};
      member.content = std::move(from.payload);
    }
    if (!std::ranges::is_sorted(sample_.members, {}, &PlannedMember::field))
      std::ranges::sort(sample_.members, {}, &PlannedMember::field);
    visit_(number_, seen.offset, sample_);
  }

  ShardLister& lister_;
  const SourceContext& context_;
  std::size_t number_;
  std::uint32_t source_ = lister_.options_.first_source + static_cast<std::uint32_t>(number_);
  const ShardFile& shard_;
  const ListedSampleSink& visit_;
  std::optional<archive::Spools::SpoolWriter> spool_;
  ContainerRange start_;  ///< Of the shard's uncompressed bytes.
  std::uint64_t modified_ = 0;
  std::uint64_t accounted_ = 0;  ///< Samples that were passed on, or listed as skipped.
  std::optional<SalvageCheck> salvage_check_;
  PlannedSample sample_;
};

Sources sources_of(const ShardSet& set) {
  Sources sources;
  OpenFolders folders;
  for (const ShardFile& shard : set.shards) {
    const Path path = folder_of(shard.name());
    sources.push_back({.folder = folders.open(path), .archive = shard.name().filename()});
  }
  return sources;
}

ShardLister::ShardLister(const SourceContext& context, EngineSelector& engines, const ShardSet& set,
                         Options options)
    : context_(context),
      set_(set),
      options_(std::move(options)),
      // Read through the page cache, where the write step may then find the shards.
      settings_(choose_scan_settings(context.job, engines, set, true)),
      spools_(context.job, context.containers, context.scratch, false,
              spool_allowance(options_.max_expansion, set)) {
  if (set.is_corpus()) corpus_.emplace(context, options_.tables, set, spools_, settings_.workers);
  columns_ =
      corpus_ ? corpus_->columns() : survey_columns(context.job, settings_, set, context.findings);
  if (options_.salvages && !set.shards.empty())
    warn_of_changed_columns(columns_, set.shards.front().type.traits(), context.findings);
}

void ShardLister::list(std::span<const std::size_t> numbers, const ListedSampleSink& visit) {
  std::uint64_t bytes = 0;
  for (const std::size_t number : numbers) bytes += set_.shards[number].bytes;
  context_.job.begin_step("scanning", bytes);
  WorkCounter counter(numbers.size());
  context_.job.run_workers(settings_.workers, [&] {
    const BlockRing ring(settings_.slots, settings_.block_bytes);
    while (const auto next = counter.next()) {
      context_.job.checkpoint();
      ShardListing(*this, numbers[*next], visit).run(ring);
      if (options_.on_shard_end) options_.on_shard_end(numbers[*next]);
    }
  });
  context_.job.begin_step("planning");
}

void list_as_lost(const SourceContext& context, const ShardFile& shard,
                  const ScannedSample& sample) {
  Skip skip{.reason = "damaged",
            .message = fmt::format("the sample could not be saved from {}",
                                   shard.name().filename().native()),
            .key = std::string(sample.key)};
  for (std::size_t i = 0; i < sample.members.size(); ++i) {
    if (std::string source = sample.source_of(i); !source.empty())
      skip.files.push_back(std::move(source));
  }
  skip.path = skip.files.empty() ? skip.key : skip.files.front();
  context.skips.add_filtered(skip);
}

void forward_findings(const FindingLog& found, bool salvages, const SourceContext& context) {
  if (!salvages) require_no_error(found, ". Run `shardpack repair` to save the intact samples");
  Findings findings = found.findings();
  for (Finding& finding : findings.listed) {
    const bool loses_bytes =
        finding.severity == Severity::error || finding.code == "ignored_member";
    const Location& where = finding.where;
    if (loses_bytes) {
      context.skips.add_line(
          encode_skip({.path = Path(where.path).filename(),
                       .reason = finding.code,
                       .message = (where.offset ? fmt::format("byte {}: ", *where.offset) : "") +
                                  finding.message}));
    }
    if (finding.code == "bad_manifest" || finding.code == "unfinished")
      finding.message +=
          ". Any class names were lost with the manifest. Set them again with `shardpack convert "
          "--classes FILE`";
    finding.severity = std::max(finding.severity, Severity::warning);
  }
  for (FindingCount& count : findings.counts)
    count.severity = std::max(count.severity, Severity::warning);
  context.findings.add(std::move(findings));
}

}  // namespace shard
