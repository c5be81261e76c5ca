// Every public C++ declaration of release 0.1.0. It must compile against all later headers.
//
// Each header is included just before the checks of what it declares. New members, enumerators,
// overloads and parameters with defaults all pass.
#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

template <class Actual, std::same_as<Actual> Released>
constexpr std::size_t offset_if_same_type(std::size_t offset) {
  return offset;
}

/// The offset of a member, which must have the given type.
#define MEMBER(Struct, name, ...) \
  offset_if_same_type<decltype(Struct::name), __VA_ARGS__>(offsetof(Struct, name))

/// Designated initializers need an aggregate whose members keep their order.
template <class Struct>
constexpr bool has_in_order(std::initializer_list<std::size_t> offsets) {
  return std::is_aggregate_v<Struct> && std::semiregular<Struct> && std::ranges::is_sorted(offsets);
}

template <class Enum>
constexpr bool has_enumerators(std::initializer_list<Enum> /*enumerators*/) {
  return std::same_as<std::underlying_type_t<Enum>, std::uint8_t>;
}

template <class Released>
constexpr bool is_constant(std::same_as<Released> auto value, Released released) {
  return value == released;
}

#include <shard/error.h>

namespace shard {

static_assert(has_in_order<Location>({
    MEMBER(Location, path, std::string),
    MEMBER(Location, shard, std::string),
    MEMBER(Location, key, std::string),
    MEMBER(Location, offset, std::optional<std::uint64_t>),
}));
static_assert(has_enumerators({ErrorKind::usage, ErrorKind::io, ErrorKind::data,
                               ErrorKind::cancelled}));
static_assert(requires(const Location& where) {
  { to_string(where) } -> std::same_as<std::string>;
});
static_assert(std::derived_from<Error, std::runtime_error>);
static_assert(std::copyable<Error>);
static_assert(std::constructible_from<Error, ErrorKind, Location, const std::string&>);
static_assert(requires(const Error& error) {
  { error.kind() } noexcept -> std::same_as<ErrorKind>;
  { error.where() } noexcept -> std::same_as<const Location&>;
});
inline Error braced_error() { return {ErrorKind::io, {}, "message"}; }

}  // namespace shard

#include <shard/finding.h>

namespace shard {

static_assert(has_enumerators({Severity::error, Severity::warning, Severity::note}));
static_assert(has_in_order<Finding>({
    MEMBER(Finding, severity, Severity),
    MEMBER(Finding, code, std::string),
    MEMBER(Finding, message, std::string),
    MEMBER(Finding, where, Location),
    MEMBER(Finding, score, std::optional<double>),
}));
static_assert(has_in_order<FindingCount>({
    MEMBER(FindingCount, severity, Severity),
    MEMBER(FindingCount, code, std::string),
    MEMBER(FindingCount, count, std::uint64_t),
}));
static_assert(is_constant<std::size_t>(Findings::max_listed_per_code, 10'000));
static_assert(has_in_order<Findings>({
    MEMBER(Findings, listed, std::vector<Finding>),
    MEMBER(Findings, counts, std::vector<FindingCount>),
}));
static_assert(requires(const Findings& findings) {
  { findings.count(Severity::error) } -> std::same_as<std::uint64_t>;
});

}  // namespace shard

#include <shard/part.h>

namespace shard {

static_assert(is_constant<std::uint32_t>(Part::max_count, 1'000'000));
static_assert(has_in_order<Part>({
    MEMBER(Part, index, std::uint32_t),
    MEMBER(Part, count, std::uint32_t),
}));
static_assert(requires(const Part& part, std::uint64_t number) {
  { part.takes(number) } -> std::same_as<bool>;
});
static_assert(std::equality_comparable<Part>);

}  // namespace shard

#include <shard/runtime.h>

namespace shard {

static_assert(has_enumerators({IoEngine::automatic, IoEngine::uring, IoEngine::threads}));
static_assert(has_in_order<Progress>({
    MEMBER(Progress, step, std::string_view),
    MEMBER(Progress, items, std::uint64_t),
    MEMBER(Progress, bytes, std::uint64_t),
    MEMBER(Progress, total_bytes, std::uint64_t),
    MEMBER(Progress, seconds, double),
    MEMBER(Progress, total_seconds, double),
}));
static_assert(has_in_order<Runtime>({
    MEMBER(Runtime, threads, unsigned),
    MEMBER(Runtime, io, IoEngine),
    MEMBER(Runtime, memory_bytes, std::uint64_t),
    MEMBER(Runtime, cancel, const std::atomic<bool>*),
    MEMBER(Runtime, on_progress, std::function<void(const Progress&)>),
}));
static_assert(requires {
  { version() } -> std::same_as<std::string_view>;
});

}  // namespace shard

#include <shard/images.h>

namespace shard {

static_assert(has_enumerators({ImageMode::check, ImageMode::trust, ImageMode::fix,
                               ImageMode::encode, ImageMode::automatic}));
static_assert(has_in_order<ImageOptions>({
    MEMBER(ImageOptions, mode, ImageMode),
    MEMBER(ImageOptions, max_pixels, std::uint64_t),
    MEMBER(ImageOptions, field, std::string),
    MEMBER(ImageOptions, min_side, std::optional<std::uint32_t>),
    MEMBER(ImageOptions, max_aspect, std::optional<double>),
    MEMBER(ImageOptions, resize, std::optional<std::uint32_t>),
    MEMBER(ImageOptions, max_side, std::optional<std::uint32_t>),
    MEMBER(ImageOptions, quality, std::optional<int>),
    MEMBER(ImageOptions, background, std::array<std::uint8_t, 3>),
    MEMBER(ImageOptions, orient, bool),
    MEMBER(ImageOptions, allow_misaligned, bool),
}));
static_assert(is_constant<std::uint64_t>(default_max_pixels, 268'435'456));

}  // namespace shard

#include <shard/dataset.h>

namespace shard {

static_assert(has_in_order<ShardInfo>({
    MEMBER(ShardInfo, name, std::string),
    MEMBER(ShardInfo, split, std::string),
    MEMBER(ShardInfo, samples, std::uint64_t),
    MEMBER(ShardInfo, bytes, std::uint64_t),
}));
static_assert(has_in_order<DatasetInfo>({
    MEMBER(DatasetInfo, samples, std::uint64_t),
    MEMBER(DatasetInfo, bytes, std::uint64_t),
    MEMBER(DatasetInfo, fields, std::vector<std::string>),
    MEMBER(DatasetInfo, classes, std::vector<std::string>),
    MEMBER(DatasetInfo, shards, std::vector<ShardInfo>),
    MEMBER(DatasetInfo, skipped, std::uint64_t),
    MEMBER(DatasetInfo, skipped_by_reason, std::map<std::string, std::uint64_t>),
    MEMBER(DatasetInfo, format, std::string),
    MEMBER(DatasetInfo, compression, std::string),
}));
static_assert(has_in_order<ImageSize>({
    MEMBER(ImageSize, width, std::uint32_t),
    MEMBER(ImageSize, height, std::uint32_t),
}));
static_assert(has_in_order<Member>({
    MEMBER(Member, field, std::string),
    MEMBER(Member, source, std::string),
    MEMBER(Member, offset, std::uint64_t),
    MEMBER(Member, size, std::uint64_t),
    MEMBER(Member, crc32c, std::uint32_t),
    MEMBER(Member, image_size, std::optional<ImageSize>),
    MEMBER(Member, original_image_size, std::optional<ImageSize>),
    MEMBER(Member, value, std::optional<std::string>),
}));
static_assert(has_in_order<Sample>({
    MEMBER(Sample, key, std::string),
    MEMBER(Sample, shard, std::size_t),
    MEMBER(Sample, members, std::vector<Member>),
}));
static_assert(requires(const Sample& sample, std::string_view field) {
  { sample.find(field) } -> std::same_as<const Member*>;
});
static_assert(std::constructible_from<Dataset, const std::filesystem::path&>);
static_assert(std::copyable<Dataset>);
static_assert(requires(const Dataset& dataset, std::uint64_t number, std::string_view key,
                       const Sample& sample, const Member& member,
                       const std::function<void(const Sample&)>& visit,
                       const std::function<void(std::string_view)>& take) {
  { dataset.info() } -> std::same_as<const DatasetInfo&>;
  { dataset.at(number) } -> std::same_as<Sample>;
  { dataset.find(key) } -> std::same_as<std::optional<Sample>>;
  { dataset.for_each(visit) } -> std::same_as<void>;
  { dataset.read(sample, member) } -> std::same_as<std::string>;
  { dataset.read(sample, member, take) } -> std::same_as<void>;
});

}  // namespace shard

#include <shard/audit.h>

namespace shard {

static_assert(has_enumerators({Duplicates::none, Duplicates::exact, Duplicates::near}));
static_assert(has_in_order<PictureScores>({
    MEMBER(PictureScores, sharpness, double),
    MEMBER(PictureScores, brightness, double),
    MEMBER(PictureScores, contrast, double),
}));
static_assert(has_in_order<AuditOptions>({
    MEMBER(AuditOptions, duplicates, Duplicates),
    MEMBER(AuditOptions, near_bits, unsigned),
    MEMBER(AuditOptions, against, std::vector<std::string>),
    MEMBER(AuditOptions, duplicate_keys_file, std::filesystem::path),
    MEMBER(AuditOptions, quality, bool),
    MEMBER(AuditOptions, min_scores, PictureScores),
    MEMBER(AuditOptions, annotations, bool),
    MEMBER(AuditOptions, class_count, std::optional<std::uint64_t>),
    MEMBER(AuditOptions, classes_file, std::filesystem::path),
    MEMBER(AuditOptions, max_imbalance, double),
    MEMBER(AuditOptions, by, std::vector<std::string>),
    MEMBER(AuditOptions, seconds_field, std::string),
    MEMBER(AuditOptions, verdicts_file, std::filesystem::path),
    MEMBER(AuditOptions, review_keys_file, std::filesystem::path),
    MEMBER(AuditOptions, margin, double),
    MEMBER(AuditOptions, sample, std::uint64_t),
    MEMBER(AuditOptions, confidence, double),
    MEMBER(AuditOptions, seed, std::uint64_t),
    MEMBER(AuditOptions, histograms, bool),
    MEMBER(AuditOptions, thumbnails, bool),
}));
static_assert(has_in_order<Estimate>({
    MEMBER(Estimate, rate, double),
    MEMBER(Estimate, low, double),
    MEMBER(Estimate, high, double),
}));
static_assert(has_in_order<Bin>({
    MEMBER(Bin, from, double),
    MEMBER(Bin, to, double),
    MEMBER(Bin, count, std::uint64_t),
}));
static_assert(has_in_order<ClassCount>({
    MEMBER(ClassCount, name, std::string),
    MEMBER(ClassCount, by_split, std::map<std::string, std::uint64_t>),
}));
static_assert(has_in_order<Duplicate>({
    MEMBER(Duplicate, key, std::string),
    MEMBER(Duplicate, path, std::string),
    MEMBER(Duplicate, split, std::string),
    MEMBER(Duplicate, label, std::string),
    MEMBER(Duplicate, is_other, bool),
    MEMBER(Duplicate, is_exact, bool),
    MEMBER(Duplicate, width, std::uint32_t),
    MEMBER(Duplicate, height, std::uint32_t),
    MEMBER(Duplicate, thumbnail, std::string),
}));
static_assert(is_constant<std::size_t>(DuplicateGroup::max_listed, 20));
static_assert(has_in_order<DuplicateGroup>({
    MEMBER(DuplicateGroup, samples, std::uint64_t),
    MEMBER(DuplicateGroup, listed, std::vector<Duplicate>),
}));
static_assert(is_constant<std::size_t>(DuplicateSummary::max_listed, 1000));
static_assert(has_in_order<DuplicateSummary>({
    MEMBER(DuplicateSummary, groups, std::uint64_t),
    MEMBER(DuplicateSummary, copies, std::uint64_t),
    MEMBER(DuplicateSummary, leaked, std::uint64_t),
    MEMBER(DuplicateSummary, label_conflicts, std::uint64_t),
    MEMBER(DuplicateSummary, listed, std::vector<DuplicateGroup>),
}));
static_assert(has_in_order<TaskGroup>({
    MEMBER(TaskGroup, value, std::optional<std::string>),
    MEMBER(TaskGroup, tasks, std::uint64_t),
    MEMBER(TaskGroup, timed_tasks, std::uint64_t),
    MEMBER(TaskGroup, seconds, double),
    MEMBER(TaskGroup, failed_checks, std::uint64_t),
    MEMBER(TaskGroup, reviewed, std::uint64_t),
    MEMBER(TaskGroup, rejected, std::uint64_t),
    MEMBER(TaskGroup, error, Estimate),
    MEMBER(TaskGroup, finding_counts, std::map<std::string, std::uint64_t>),
    MEMBER(TaskGroup, to_review, std::uint64_t),
    MEMBER(TaskGroup, review_keys, std::vector<std::string>),
}));
static_assert(has_in_order<Breakdown>({
    MEMBER(Breakdown, field, std::string),
    MEMBER(Breakdown, groups, std::vector<TaskGroup>),
}));
static_assert(has_in_order<SampleEstimate>({
    MEMBER(SampleEstimate, population, std::uint64_t),
    MEMBER(SampleEstimate, drawn, std::uint64_t),
    MEMBER(SampleEstimate, faulty, std::uint64_t),
    MEMBER(SampleEstimate, fault, Estimate),
}));
static_assert(has_in_order<AuditResult>({
    MEMBER(AuditResult, histograms, std::map<std::string, std::vector<Bin>>),
    MEMBER(AuditResult, classes, std::vector<ClassCount>),
    MEMBER(AuditResult, duplicates, std::optional<DuplicateSummary>),
    MEMBER(AuditResult, breakdowns, std::vector<Breakdown>),
    MEMBER(AuditResult, error_sources, std::vector<std::string>),
    MEMBER(AuditResult, sample, std::optional<SampleEstimate>),
    MEMBER(AuditResult, thumbnails, std::map<std::size_t, std::string>),
}));
static_assert(requires(const TaskGroup& group) {
  { group.tasks_per_hour() } -> std::same_as<std::optional<double>>;
  { group.effective_tasks_per_hour() } -> std::same_as<std::optional<double>>;
});

}  // namespace shard

#include <shard/check.h>

namespace shard {

static_assert(has_enumerators({Reader::webdataset, Reader::hugging_face, Reader::dali,
                               Reader::wids}));
static_assert(has_in_order<CheckOptions>({
    MEMBER(CheckOptions, inputs, std::vector<std::string>),
    MEMBER(CheckOptions, quick, bool),
    MEMBER(CheckOptions, images, bool),
    MEMBER(CheckOptions, max_pixels, std::uint64_t),
    MEMBER(CheckOptions, readers, std::vector<Reader>),
    MEMBER(CheckOptions, part, Part),
    MEMBER(CheckOptions, audit, AuditOptions),
}));
static_assert(has_enumerators({InputKind::dataset, InputKind::shards, InputKind::files}));
static_assert(has_enumerators({Coverage::full, Coverage::structure, Coverage::sizes,
                               Coverage::sample}));
static_assert(has_in_order<CheckResult>({
    MEMBER(CheckResult, kind, InputKind),
    MEMBER(CheckResult, coverage, Coverage),
    MEMBER(CheckResult, shards, std::uint64_t),
    MEMBER(CheckResult, samples, std::uint64_t),
    MEMBER(CheckResult, images, std::uint64_t),
    MEMBER(CheckResult, bytes, std::uint64_t),
    MEMBER(CheckResult, findings, Findings),
    MEMBER(CheckResult, shard_list, std::vector<ShardInfo>),
    MEMBER(CheckResult, audit, AuditResult),
    MEMBER(CheckResult, seconds, double),
}));
static_assert(requires(const CheckResult& result) {
  { result.ok() } -> std::same_as<bool>;
});
static_assert(requires(const CheckOptions& options, const Runtime& runtime) {
  { check(options) } -> std::same_as<CheckResult>;
  { check(options, runtime) } -> std::same_as<CheckResult>;
});

}  // namespace shard

#include <shard/pack.h>

namespace shard {

static_assert(has_enumerators({Order::shuffle, Order::name, Order::keep, Order::automatic}));
static_assert(has_enumerators({SameStem::refuse, SameStem::pair, SameStem::separate}));
static_assert(has_in_order<SkipLimit>({
    MEMBER(SkipLimit, samples, std::uint64_t),
    MEMBER(SkipLimit, percent, double),
}));
static_assert(has_in_order<Selection>({
    MEMBER(Selection, include, std::vector<std::string>),
    MEMBER(Selection, exclude, std::vector<std::string>),
    MEMBER(Selection, files_from, std::filesystem::path),
    MEMBER(Selection, require, std::vector<std::string>),
    MEMBER(Selection, dedup, bool),
}));
static_assert(has_enumerators({RepeatedRows::skip, RepeatedRows::first, RepeatedRows::all}));
static_assert(has_in_order<TableOptions>({
    MEMBER(TableOptions, files, std::vector<std::filesystem::path>),
    MEMBER(TableOptions, coco_files, std::vector<std::filesystem::path>),
    MEMBER(TableOptions, path_column, std::string),
    MEMBER(TableOptions, columns, std::vector<std::pair<std::string, std::string>>),
    MEMBER(TableOptions, repeated_rows, RepeatedRows),
    MEMBER(TableOptions, separator, std::optional<char>),
    MEMBER(TableOptions, quotes, bool),
    MEMBER(TableOptions, encoding, std::string),
}));
static_assert(has_enumerators({Nested::ask, Nested::open, Nested::keep}));
static_assert(has_in_order<ArchiveOptions>({
    MEMBER(ArchiveOptions, nested, Nested),
    MEMBER(ArchiveOptions, strip, unsigned),
    MEMBER(ArchiveOptions, max_expansion, std::uint64_t),
}));
static_assert(has_enumerators({Format::webdataset, Format::tfrecord, Format::mds,
                               Format::parquet}));
static_assert(has_enumerators({Compression::none, Compression::gzip, Compression::zstd}));
static_assert(has_in_order<TargetOptions>({
    MEMBER(TargetOptions, format, Format),
    MEMBER(TargetOptions, compression, Compression),
    MEMBER(TargetOptions, level, std::optional<int>),
    MEMBER(TargetOptions, raw, std::vector<std::string>),
}));
static_assert(has_in_order<PackOptions>({
    MEMBER(PackOptions, sources, std::vector<std::filesystem::path>),
    MEMBER(PackOptions, output, std::filesystem::path),
    MEMBER(PackOptions, scratch, std::filesystem::path),
    MEMBER(PackOptions, selection, Selection),
    MEMBER(PackOptions, tables, TableOptions),
    MEMBER(PackOptions, archives, ArchiveOptions),
    MEMBER(PackOptions, compound_fields, std::vector<std::string>),
    MEMBER(PackOptions, tree_fields, std::vector<std::pair<std::filesystem::path, std::string>>),
    MEMBER(PackOptions, labels_from_dirs, bool),
    MEMBER(PackOptions, splits_from_dirs, bool),
    MEMBER(PackOptions, split, std::string),
    MEMBER(PackOptions, val_share, double),
    MEMBER(PackOptions, classes_file, std::filesystem::path),
    MEMBER(PackOptions, same_stem, SameStem),
    MEMBER(PackOptions, images, ImageOptions),
    MEMBER(PackOptions, order, Order),
    MEMBER(PackOptions, seed, std::uint64_t),
    MEMBER(PackOptions, shards, std::optional<std::uint64_t>),
    MEMBER(PackOptions, shard_bytes, std::optional<std::uint64_t>),
    MEMBER(PackOptions, ranks, std::optional<std::uint32_t>),
    MEMBER(PackOptions, workers, std::optional<std::uint32_t>),
    MEMBER(PackOptions, even, bool),
    MEMBER(PackOptions, max_skipped, SkipLimit),
    MEMBER(PackOptions, overwrite, bool),
    MEMBER(PackOptions, resume, bool),
    MEMBER(PackOptions, dry_run, bool),
    MEMBER(PackOptions, target, TargetOptions),
}));
static_assert(has_in_order<ImageCounts>({
    MEMBER(ImageCounts, examined, std::uint64_t),
    MEMBER(ImageCounts, rewritten, std::uint64_t),
    MEMBER(ImageCounts, troublesome, std::uint64_t),
    MEMBER(ImageCounts, unchecked, std::uint64_t),
}));
static_assert(has_in_order<Pairing>({
    MEMBER(Pairing, fields, std::vector<std::string>),
    MEMBER(Pairing, samples, std::uint64_t),
    MEMBER(Pairing, example_key, std::string),
    MEMBER(Pairing, example_files, std::vector<std::string>),
}));
static_assert(has_in_order<Suggestion>({
    MEMBER(Suggestion, options, std::string),
    MEMBER(Suggestion, reason, std::string),
}));
static_assert(has_in_order<PackResult>({
    MEMBER(PackResult, dataset, DatasetInfo),
    MEMBER(PackResult, first_skipped, std::vector<Finding>),
    MEMBER(PackResult, litter, std::uint64_t),
    MEMBER(PackResult, excluded, std::uint64_t),
    MEMBER(PackResult, pairings, std::vector<Pairing>),
    MEMBER(PackResult, suggestions, std::vector<Suggestion>),
    MEMBER(PackResult, images, ImageCounts),
    MEMBER(PackResult, findings, Findings),
    MEMBER(PackResult, io, std::string),
    MEMBER(PackResult, kept_shards, std::uint64_t),
    MEMBER(PackResult, was_finished, bool),
    MEMBER(PackResult, added, std::uint64_t),
    MEMBER(PackResult, parts, std::uint32_t),
    MEMBER(PackResult, seconds, double),
    MEMBER(PackResult, seconds_by_step, std::map<std::string, double>),
}));
static_assert(has_in_order<PartOptions>({
    MEMBER(PartOptions, output, std::filesystem::path),
    MEMBER(PartOptions, index, std::uint32_t),
    MEMBER(PartOptions, count, std::optional<std::uint32_t>),
}));
static_assert(requires(const PackOptions& options, const Runtime& runtime) {
  { pack(options) } -> std::same_as<PackResult>;
  { pack(options, runtime) } -> std::same_as<PackResult>;
});
static_assert(requires(const PackOptions& options, std::uint32_t parts, const Runtime& runtime) {
  { plan_parts(options, parts) } -> std::same_as<PackResult>;
  { plan_parts(options, parts, runtime) } -> std::same_as<PackResult>;
});
static_assert(requires(const PartOptions& options, const Runtime& runtime) {
  { run_part(options) } -> std::same_as<PackResult>;
  { run_part(options, runtime) } -> std::same_as<PackResult>;
});
static_assert(requires(const std::filesystem::path& output, const Runtime& runtime) {
  { finish_parts(output) } -> std::same_as<PackResult>;
  { finish_parts(output, runtime) } -> std::same_as<PackResult>;
});

}  // namespace shard

#include <shard/convert.h>

namespace shard {

static_assert(has_in_order<ConvertOptions>({
    MEMBER(ConvertOptions, pack, PackOptions),
    MEMBER(ConvertOptions, fields, std::vector<std::string>),
    MEMBER(ConvertOptions, dropped_fields, std::vector<std::string>),
    MEMBER(ConvertOptions, renamed_fields, std::vector<std::pair<std::string, std::string>>),
    MEMBER(ConvertOptions, rekey, bool),
}));
static_assert(has_in_order<RepairOptions>({
    MEMBER(RepairOptions, inputs, std::vector<std::string>),
    MEMBER(RepairOptions, output, std::filesystem::path),
    MEMBER(RepairOptions, overwrite, bool),
    MEMBER(RepairOptions, resume, bool),
}));
static_assert(has_in_order<UnpackOptions>({
    MEMBER(UnpackOptions, inputs, std::vector<std::string>),
    MEMBER(UnpackOptions, output, std::filesystem::path),
}));
static_assert(has_in_order<UnpackResult>({
    MEMBER(UnpackResult, samples, std::uint64_t),
    MEMBER(UnpackResult, shards, std::uint64_t),
    MEMBER(UnpackResult, files, std::uint64_t),
    MEMBER(UnpackResult, bytes, std::uint64_t),
    MEMBER(UnpackResult, kept_files, std::uint64_t),
    MEMBER(UnpackResult, findings, Findings),
    MEMBER(UnpackResult, seconds, double),
}));
static_assert(requires(const ConvertOptions& options, const Runtime& runtime) {
  { convert(options) } -> std::same_as<PackResult>;
  { convert(options, runtime) } -> std::same_as<PackResult>;
});
static_assert(requires(const RepairOptions& options, const Runtime& runtime) {
  { repair(options) } -> std::same_as<PackResult>;
  { repair(options, runtime) } -> std::same_as<PackResult>;
});
static_assert(requires(const UnpackOptions& options, const Runtime& runtime) {
  { unpack(options) } -> std::same_as<UnpackResult>;
  { unpack(options, runtime) } -> std::same_as<UnpackResult>;
});

}  // namespace shard

#include <shard/edit.h>

namespace shard {

static_assert(has_in_order<AdoptOptions>({
    MEMBER(AdoptOptions, inputs, std::vector<std::string>),
    MEMBER(AdoptOptions, overwrite, bool),
}));
static_assert(has_in_order<RemoveOptions>({
    MEMBER(RemoveOptions, dataset, std::filesystem::path),
    MEMBER(RemoveOptions, keys_file, std::filesystem::path),
    MEMBER(RemoveOptions, rebalance, bool),
    MEMBER(RemoveOptions, dry_run, bool),
}));
static_assert(has_in_order<RemovedSample>({
    MEMBER(RemovedSample, key, std::string),
    MEMBER(RemovedSample, shard, std::string),
}));
static_assert(has_in_order<RemoveResult>({
    MEMBER(RemoveResult, dataset, DatasetInfo),
    MEMBER(RemoveResult, removed, std::vector<RemovedSample>),
    MEMBER(RemoveResult, not_found, std::vector<std::string>),
    MEMBER(RemoveResult, removed_mentions, std::uint64_t),
    MEMBER(RemoveResult, rewritten_shards, std::vector<std::string>),
    MEMBER(RemoveResult, deleted_shards, std::vector<std::string>),
    MEMBER(RemoveResult, is_uneven, bool),
    MEMBER(RemoveResult, findings, Findings),
    MEMBER(RemoveResult, seconds, double),
}));
static_assert(requires(const AdoptOptions& options, const Runtime& runtime) {
  { adopt(options) } -> std::same_as<PackResult>;
  { adopt(options, runtime) } -> std::same_as<PackResult>;
});
static_assert(requires(const PackOptions& options, const Runtime& runtime) {
  { add(options) } -> std::same_as<PackResult>;
  { add(options, runtime) } -> std::same_as<PackResult>;
});
static_assert(requires(const RemoveOptions& options, const Runtime& runtime) {
  { remove_samples(options) } -> std::same_as<RemoveResult>;
  { remove_samples(options, runtime) } -> std::same_as<RemoveResult>;
});

}  // namespace shard

#include <shard/replay.h>

namespace shard {

static_assert(has_in_order<Preset>({
    MEMBER(Preset, name, std::string_view),
    MEMBER(Preset, label, std::string_view),
    MEMBER(Preset, batch, std::uint64_t),
    MEMBER(Preset, step_seconds, double),
    MEMBER(Preset, stored_sample_bytes, std::uint64_t),
    MEMBER(Preset, min_utilisation, double),
}));
static_assert(has_in_order<Demand>({
    MEMBER(Demand, preset, std::string),
    MEMBER(Demand, batch, std::optional<std::uint64_t>),
    MEMBER(Demand, step_seconds, std::optional<double>),
    MEMBER(Demand, stored_bytes_per_second, std::optional<double>),
    MEMBER(Demand, gpus, std::optional<std::uint64_t>),
    MEMBER(Demand, sample_bytes, std::optional<std::uint64_t>),
    MEMBER(Demand, min_utilisation, std::optional<double>),
    MEMBER(Demand, prefetch_batches, std::optional<std::uint64_t>),
}));
static_assert(has_enumerators({Device::automatic, Device::cuda, Device::host}));
static_assert(has_enumerators({Decode::automatic, Decode::none, Decode::cpu, Decode::gpu}));
static_assert(has_in_order<ReplayOptions>({
    MEMBER(ReplayOptions, inputs, std::vector<std::string>),
    MEMBER(ReplayOptions, demand, Demand),
    MEMBER(ReplayOptions, part, Part),
    MEMBER(ReplayOptions, device, Device),
    MEMBER(ReplayOptions, decode, Decode),
    MEMBER(ReplayOptions, gds, bool),
    MEMBER(ReplayOptions, warm, bool),
    MEMBER(ReplayOptions, max_pixels, std::uint64_t),
    MEMBER(ReplayOptions, duration_seconds, std::optional<double>),
    MEMBER(ReplayOptions, warm_up_seconds, std::optional<double>),
    MEMBER(ReplayOptions, repeats, std::optional<std::uint64_t>),
    MEMBER(ReplayOptions, stages, bool),
    MEMBER(ReplayOptions, block_bytes, std::optional<std::uint64_t>),
    MEMBER(ReplayOptions, depth, std::optional<std::uint64_t>),
    MEMBER(ReplayOptions, sweep, bool),
}));
static_assert(has_in_order<Rate>({
    MEMBER(Rate, samples_per_second, double),
    MEMBER(Rate, bytes_per_second, double),
}));
static_assert(has_in_order<Stage>({
    MEMBER(Stage, name, std::string),
    MEMBER(Stage, measured, bool),
    MEMBER(Stage, detail, std::string),
    MEMBER(Stage, seconds, double),
    MEMBER(Stage, supply, std::optional<Rate>),
    MEMBER(Stage, demand, std::optional<Rate>),
    MEMBER(Stage, falls_short, bool),
}));
static_assert(has_in_order<Emulation>({
    MEMBER(Emulation, steps, std::uint64_t),
    MEMBER(Emulation, utilisation, double),
    MEMBER(Emulation, stall_p50_seconds, double),
    MEMBER(Emulation, stall_p99_seconds, double),
    MEMBER(Emulation, stall_worst_seconds, double),
    MEMBER(Emulation, stall_seconds_by_rank, std::vector<double>),
    MEMBER(Emulation, slowest_rank, std::optional<std::size_t>),
}));
static_assert(has_in_order<Balance>({
    MEMBER(Balance, workload, std::string),
    MEMBER(Balance, gpus, std::uint64_t),
    MEMBER(Balance, batch, std::uint64_t),
    MEMBER(Balance, step_seconds, double),
    MEMBER(Balance, prefetch_batches, std::uint64_t),
    MEMBER(Balance, min_utilisation, double),
    MEMBER(Balance, required, Rate),
    MEMBER(Balance, bottleneck, std::string),
    MEMBER(Balance, headroom, double),
    MEMBER(Balance, max_gpus, std::uint64_t),
}));
static_assert(has_in_order<Interval>({
    MEMBER(Interval, end_seconds, double),
    MEMBER(Interval, rate, Rate),
    MEMBER(Interval, utilisation, std::optional<double>),
}));
static_assert(has_in_order<Tuning>({
    MEMBER(Tuning, block_bytes, std::uint64_t),
    MEMBER(Tuning, depth, std::uint64_t),
    MEMBER(Tuning, threads, unsigned),
}));
static_assert(has_in_order<SweepPoint>({
    MEMBER(SweepPoint, varied, std::string),
    MEMBER(SweepPoint, tuning, Tuning),
    MEMBER(SweepPoint, bytes_per_second, double),
}));
static_assert(has_in_order<Node>({
    MEMBER(Node, host, std::string),
    MEMBER(Node, cpu, std::string),
    MEMBER(Node, cpus, unsigned),
    MEMBER(Node, memory_bytes, std::uint64_t),
    MEMBER(Node, storage, std::string),
    MEMBER(Node, gpus, std::vector<std::string>),
    MEMBER(Node, versions, std::vector<std::string>),
}));
static_assert(has_enumerators({Cache::cold, Cache::warm, Cache::unknown}));
static_assert(has_enumerators({Verdict::measured, Verdict::pass, Verdict::fail,
                               Verdict::inconclusive}));
static_assert(has_in_order<ReplayResult>({
    MEMBER(ReplayResult, verdict, Verdict),
    MEMBER(ReplayResult, reasons, std::vector<std::string>),
    MEMBER(ReplayResult, doubts, std::vector<std::string>),
    MEMBER(ReplayResult, advice, std::vector<std::string>),
    MEMBER(ReplayResult, samples, std::uint64_t),
    MEMBER(ReplayResult, raw_samples, std::uint64_t),
    MEMBER(ReplayResult, bytes, std::uint64_t),
    MEMBER(ReplayResult, seconds, double),
    MEMBER(ReplayResult, warm_up_seconds, double),
    MEMBER(ReplayResult, timeline, std::vector<Interval>),
    MEMBER(ReplayResult, repeats, std::vector<Interval>),
    MEMBER(ReplayResult, spread, double),
    MEMBER(ReplayResult, stages, std::vector<Stage>),
    MEMBER(ReplayResult, balance, std::optional<Balance>),
    MEMBER(ReplayResult, emulation, std::optional<Emulation>),
    MEMBER(ReplayResult, tuning, Tuning),
    MEMBER(ReplayResult, sweep, std::vector<SweepPoint>),
    MEMBER(ReplayResult, cache, Cache),
    MEMBER(ReplayResult, storage_bytes, std::uint64_t),
    MEMBER(ReplayResult, device, Device),
    MEMBER(ReplayResult, decode, Decode),
    MEMBER(ReplayResult, gds_direct, std::optional<bool>),
    MEMBER(ReplayResult, node, Node),
    MEMBER(ReplayResult, fingerprint, std::string),
    MEMBER(ReplayResult, part, Part),
    MEMBER(ReplayResult, whole_fingerprint, std::string),
    MEMBER(ReplayResult, shards, std::uint64_t),
    MEMBER(ReplayResult, shards_covered, std::uint64_t),
    MEMBER(ReplayResult, dataset_bytes, std::uint64_t),
    MEMBER(ReplayResult, stored_sample_bytes, double),
    MEMBER(ReplayResult, sample_bytes, double),
    MEMBER(ReplayResult, verified, bool),
    MEMBER(ReplayResult, corrupt_samples, std::uint64_t),
    MEMBER(ReplayResult, findings, Findings),
}));
static_assert(requires {
  { presets() } -> std::same_as<std::span<const Preset>>;
});
static_assert(requires(const ReplayOptions& options, const Runtime& runtime) {
  { replay(options) } -> std::same_as<ReplayResult>;
  { replay(options, runtime) } -> std::same_as<ReplayResult>;
});

}  // namespace shard
