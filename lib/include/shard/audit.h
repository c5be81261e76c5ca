// What check() can tell of a dataset beyond its being whole. docs/audit.md has the methods.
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
  unsigned near_bits = 16;                    ///< Of 128, in which near copies may differ.
  std::vector<std::string> against;           ///< Other data, named as CheckOptions::inputs are.
  std::filesystem::path duplicate_keys_file;  ///< Gets the copies, for remove_samples().

  bool quality = false;
  PictureScores min_scores{.sharpness = 0.35, .brightness = 0.15, .contrast = 0.01};

  bool annotations = false;
  /// At most one of these two. By default the manifest names the classes.
  std::optional<std::uint64_t> class_count;
  std::filesystem::path classes_file;
  double max_imbalance = 10;

  /// Any of these four makes a table of groups, and implies `annotations`.
  std::vector<std::string> by;
  std::string seconds_field;  ///< By default `lead_time`.
  std::filesystem::path verdicts_file;
  std::filesystem::path review_keys_file;  ///< Gets the samples to review, as CSV.
  double margin = 0.05;                    ///< To which a review is to fix each group's error rate.

  std::uint64_t sample = 0;  ///< Check only so many samples, drawn at random.
  double confidence = 0.95;
  std::uint64_t seed = 0;

  bool histograms = false;  ///< Any other audit makes them too.
  bool thumbnails = false;
};

/// A share, with its confidence interval.
struct Estimate {
  double rate = 0;
  double low = 0;
  double high = 1;
};

/// Values from `from` up to, but without, `to`.
struct Bin {
  double from = 0;
  double to = 0;
  std::uint64_t count = 0;
};

struct ClassCount {
  std::string name;
  std::map<std::string, std::uint64_t> by_split;  ///< Samples that have it.
};

struct Duplicate {
  std::string key;   ///< For a loose file, its path within the folder.
  std::string path;  ///< Of the shard, or of the loose file.
  std::string split;
  std::string label;
  bool is_other = false;  ///< It lies in `against`.
  bool is_exact = false;  ///< A copy of the first, byte for byte.
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::string thumbnail;  ///< A JPEG, if any.
};

struct DuplicateGroup {
  static constexpr std::size_t max_listed = 20;

  std::uint64_t samples = 0;
  std::vector<Duplicate> listed;  ///< The one to keep comes first.
};

struct DuplicateSummary {
  static constexpr std::size_t max_listed = 1000;

  std::uint64_t groups = 0;
  std::uint64_t copies = 0;  ///< Besides the one to keep of each group.
  std::uint64_t leaked = 0;  ///< Those of them that copy another split, or `against`.
  std::uint64_t label_conflicts = 0;
  std::vector<DuplicateGroup> listed;
};

/// The tasks that share a value of a field. A task is a sample, or one of its annotations.
struct TaskGroup {
  std::optional<std::string> value;  ///< Nothing for those that lack the field.
  std::uint64_t tasks = 0;
  std::uint64_t timed_tasks = 0;
  double seconds = 0;
  std::uint64_t failed_checks = 0;
  std::uint64_t reviewed = 0;  ///< Of those that passed the checks.
  std::uint64_t rejected = 0;
  Estimate error;
  std::map<std::string, std::uint64_t> finding_counts;  ///< Tasks by code, whether errors or not.
  std::uint64_t to_review = 0;
  std::vector<std::string> review_keys;  ///< Up to 100,000 in all groups together.

  [[nodiscard]] std::optional<double> tasks_per_hour() const;
  /// Less the share of errors.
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

struct AuditResult {
  /// By `sample_bytes`, `shorter_side`, and the names of the PictureScores.
  std::map<std::string, std::vector<Bin>> histograms;
  std::vector<ClassCount> classes;  ///< The largest first.
  std::optional<DuplicateSummary> duplicates;
  std::vector<Breakdown> breakdowns;
  std::vector<std::string> error_sources;  ///< Of those: `images`, `annotations`, ...
  std::optional<SampleEstimate> sample;
  std::map<std::size_t, std::string> thumbnails;  ///< JPEGs, by position in Findings::listed.
};

}  // namespace shard
