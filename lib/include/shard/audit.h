// Options and results of audits: duplicates, quality, labels. See docs/reference/audits.md.
#pragma once

#include <shard/images.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace shard {

enum class Duplicates : std::uint8_t { none, exact, near };

struct AuditOptions {
  Duplicates duplicates = Duplicates::none;
  unsigned near_bits = 16;                    ///< Hash bits, of 128, that may differ.
  std::vector<std::string> against;           ///< Other data to compare with, given like `inputs`.
  std::filesystem::path duplicate_keys_file;  ///< Receives the duplicates, for remove_samples().

  bool quality = false;
  PictureScores min_scores{.sharpness = 0.35, .brightness = 0.15, .contrast = 0.01};

  bool annotations = false;
  /// Set at most one of the next two. By default the classes come from the manifest.
  std::optional<std::uint64_t> class_count;
  std::filesystem::path classes_file;
  double max_imbalance = 10;

  /// Any of the next four produces a table of groups, and implies `annotations`.
  std::vector<std::string> by;
  std::string seconds_field;  ///< By default `lead_time`.
  std::filesystem::path verdicts_file;
  std::filesystem::path review_keys_file;  ///< Receives the samples to review, as CSV.
  double margin = 0.05;                    ///< Wanted margin of each group's error rate.

  std::uint64_t sample = 0;  ///< If above 0, check only this many samples, drawn at random.
  double confidence = 0.95;
  std::uint64_t seed = 0;

  bool histograms = false;  ///< Implied by any other audit.
  bool thumbnails = false;
};

/// A proportion, with its confidence interval.
struct Estimate {
  double rate = 0;
  double low = 0;
  double high = 1;
};

/// A histogram bin, which counts the values in [from, to).
struct Bin {
  double from = 0;
  double to = 0;
  std::uint64_t count = 0;
  std::map<std::string, std::uint64_t> by_split;  ///< `count` for each split that has any.
};

struct ClassCount {
  std::string name;
  std::map<std::string, std::uint64_t> by_split;  ///< The number of samples in the class.
};

struct Duplicate {
  std::string key;   ///< For a loose file, its path within the folder.
  std::string path;  ///< Of the shard, or of the loose file.
  std::string split;
  std::string label;
  bool is_other = false;  ///< The sample is in AuditOptions::against.
  bool is_exact = false;  ///< Identical to the group's first sample, byte for byte.
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::string thumbnail;  ///< A JPEG, if any.
};

struct DuplicateGroup {
  static constexpr std::size_t max_listed = 20;
  static constexpr std::size_t max_thumbnails = 6;  ///< Only the first samples get one.

  std::uint64_t samples = 0;
  std::vector<Duplicate> listed;  ///< The sample to keep comes first.
};

struct DuplicateSummary {
  static constexpr std::size_t max_listed = 1000;
  static constexpr std::size_t max_with_thumbnails = 40;  ///< Only the first groups get any.

  std::uint64_t groups = 0;
  std::uint64_t copies = 0;  ///< Duplicates, not counting the sample that each group keeps.
  std::uint64_t leaked = 0;  ///< Duplicates of a sample in another split, or in `against`.
  std::uint64_t label_conflicts = 0;
  std::vector<DuplicateGroup> listed;
};

/// The tasks that share a value of a field. A task is a sample, or one of its annotations.
struct TaskGroup {
  std::optional<std::string> value;  ///< Empty for the tasks that lack the field.
  std::uint64_t tasks = 0;
  std::uint64_t timed_tasks = 0;
  double seconds = 0;
  std::uint64_t failed_checks = 0;
  std::uint64_t reviewed = 0;  ///< Counts only tasks that passed the checks.
  std::uint64_t rejected = 0;
  Estimate error;
  std::map<std::string, std::uint64_t> finding_counts;  ///< Tasks by code, of any severity.
  std::uint64_t to_review = 0;
  std::vector<std::string> review_keys;  ///< Up to 100,000 in all groups together.

  [[nodiscard]] std::optional<double> tasks_per_hour() const;
  /// The same, reduced by the error rate.
  [[nodiscard]] std::optional<double> effective_tasks_per_hour() const;
};

struct Breakdown {
  std::string field;  ///< Empty if all samples are one group.
  std::vector<TaskGroup> groups;
};

struct SampleEstimate {
  std::uint64_t population = 0;
  std::uint64_t drawn = 0;
  std::uint64_t faulty = 0;
  Estimate fault;
};

/// The bounding box that a finding is about, in pixels of the upright image, as its thumbnail shows
/// it. The box may be empty, or reach outside the image.
struct ThumbnailBox {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;
  std::uint32_t image_width = 0;
  std::uint32_t image_height = 0;
};

struct AuditResult {
  static constexpr std::size_t max_thumbnails_per_code = 12;  ///< For the first findings.

  /// The keys are `sample_bytes`, `shorter_side`, the members of PictureScores, and for audio and
  /// video `duration`, `sample_rate`, `channels`, `frames` and `video_shorter_side`.
  std::map<std::string, std::vector<Bin>> histograms;
  std::vector<ClassCount> classes;  ///< The largest first.
  std::optional<DuplicateSummary> duplicates;
  std::vector<Breakdown> breakdowns;
  std::vector<std::string> error_sources;  ///< Of the breakdowns: `images`, `annotations`, ...
  std::optional<SampleEstimate> sample;
  std::map<std::size_t, std::string> thumbnails;  ///< JPEGs, by position in Findings::listed.
  std::map<std::size_t, ThumbnailBox> boxes;  ///< For some of `thumbnails`, by the same position.
};

}  // namespace shard
