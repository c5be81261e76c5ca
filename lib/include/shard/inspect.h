// summarize() and preview(): jobs that describe a dataset, leave it unchanged, and throw Error.
#pragma once

#include <shard/dataset.h>

#include <array>
#include <utility>

namespace shard {

struct SummaryOptions {
  std::filesystem::path dataset;
  std::string where{};  ///< An SQL expression. If empty, all samples count.
};

struct ValueRange {
  double min = 0;
  double mean = 0;
  double max = 0;
};

struct FieldSummary {
  std::string field;
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  ValueRange member_bytes;
  /// For images and video, in pixels as stored.
  std::optional<ValueRange> width;
  std::optional<ValueRange> height;
  /// The five commonest sizes, with their counts. Empty if there are more than 100,000 sizes.
  std::vector<std::pair<ImageSize, std::uint64_t>> common_sizes;
  std::optional<ValueRange> duration;  ///< For audio and video, in seconds.
  double total_duration = 0;
  std::uint64_t unmeasured = 0;  ///< Media files that are damaged or in an unknown format.
};

struct SplitSummary {
  std::string split;
  std::uint64_t samples = 0;
  std::vector<FieldSummary> fields;
  /// The number of samples by `cls`. Empty if there are more than 2,000,000 different labels.
  std::map<std::int64_t, std::uint64_t> labels;
  std::uint64_t unlabelled = 0;  ///< Samples whose `cls` is missing, or is not an integer.
};

struct SummaryResult {
  DatasetInfo dataset;  ///< The whole of it.
  std::vector<SplitSummary> splits;
  Findings findings;
};

/// Works from the indexes, and reads only the members whose size or label they lack.
SummaryResult summarize(const SummaryOptions& options, const Runtime& runtime = {});

struct PreviewOptions {
  static constexpr std::uint64_t max_samples = 2000;

  std::filesystem::path dataset;
  std::string where{};
  std::uint64_t samples = 64;
  std::uint64_t seed = 0;
};

/// An object of an annotation. Coordinates are fractions of the image's width and height.
struct PreviewShape {
  std::string label;
  std::optional<std::array<double, 4>> box;   ///< Left, top, width and height.
  std::vector<std::vector<double>> polygons;  ///< Each has x and y in turn.
};

struct PreviewMember {
  std::string field;
  std::uint64_t size = 0;
  /// Such as `image/jpeg` or `text/plain`. Empty if the member is not shown.
  std::string media_type;
  std::string content;  ///< A thumbnail, a whole clip, or the start of a text.
  std::string note;     ///< Such as the image's size, or why the member is not shown.
};

struct PreviewSample {
  std::string key;
  std::string split;
  std::string label;                   ///< The class name, or else the number, or empty.
  std::vector<PreviewMember> members;  ///< The main image comes first.
  /// What lies on the main image. The overlays are transparent PNGs that show masks in colours.
  std::vector<PreviewShape> shapes;
  std::vector<std::string> overlays;
};

struct PreviewResult {
  DatasetInfo dataset;                 ///< The whole of it.
  std::uint64_t selected = 0;          ///< The number of samples from which these were drawn.
  std::vector<PreviewSample> samples;  ///< In their stored order.
  Findings findings;
};

/// Draws samples at random. Apart from what `where` names, it reads only their members.
PreviewResult preview(const PreviewOptions& options, const Runtime& runtime = {});

}  // namespace shard
