// SampleRecord: what the audit keeps of each sample, on disk, until all samples have been seen.
#pragma once

#include <shard/audit.h>
#include <shard/media.h>

#include <set>

#include "base/finding_log.h"
#include "formats/common/digest.h"
#include "formats/json/inspect.h"
#include "io/sort/sorter.h"
#include "media/image/perceptual_hash.h"

namespace shard::audit {

/// A sample counts once in a breakdown, or once for each of its annotations.
struct AnnotationTask {
  std::string value;
  std::optional<double> seconds;
};

enum class TextContent : std::uint8_t { none, empty, caption, boxes };

struct SampleRecord {
  std::string name;
  std::vector<std::string> aliases;
  std::string split;
  bool is_other = false;
  std::uint64_t bytes = 0;

  /// The location of the main image, or else of the first member.
  Location where;
  std::uint32_t shard = 0;
  std::uint64_t last_offset = 0;  ///< Of the last member. Tells apart samples with the same key.
  std::uint64_t image_offset = 0;
  std::uint64_t image_bytes = 0;  ///< 0 if the sample has no image.
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  bool is_rotated = false;         ///< The orientation tag swaps width and height.
  std::optional<MediaInfo> media;  ///< Of the main audio or video.

  std::optional<Digest> digest;
  std::optional<image::PerceptualHash> perceptual_hash;
  std::optional<PictureScores> scores;

  std::set<std::string> classes;
  bool has_labels = false;
  TextContent text = TextContent::none;
  json::Types types;                               ///< Each path begins with its field.
  std::vector<std::vector<AnnotationTask>> tasks;  ///< For each breakdown.

  std::set<std::string> codes;  ///< The codes of the sample's findings.
  bool is_faulty = false;       ///< The content is wrong. Being a duplicate does not count.
  std::map<std::string, ThumbnailBox> boxes;  ///< The box to draw for a finding, by its code.

  /// Logs a finding and notes its code here. The data of `against` gets no findings.
  void report(FindingLog& findings, Finding finding);
  /// Likewise, for a finding that makes the sample count as an error.
  void report_fault(FindingLog& findings, Finding finding);
  [[nodiscard]] std::string label() const;
};

/// Identifies a record in SampleRecords. A preferred sample has a lower one.
using RecordId = std::uint64_t;

/// The records of all samples, sorted by which of several duplicates to keep: the data of --against
/// first, then held-out splits, larger images, larger files, and names.
class SampleRecords {
 public:
  using RecordVisitor = std::function<void(RecordId, SampleRecord&)>;

  SampleRecords(Job& job, std::size_t memory_bytes);

  /// Thread-safe.
  void add(const SampleRecord& record);
  /// Sorts the records and visits each. Call once, after add() and before for_each() or at().
  void close(const RecordVisitor& visit);

  void for_each(const RecordVisitor& visit) const;
  [[nodiscard]] SampleRecord at(RecordId id) const;

 private:
  const Job& job_;
  Sorter unsorted_;
  RecordFile file_;
};

}  // namespace shard::audit
