// What is kept of each sample until all have been seen.
#pragma once

#include <set>

#include "formats/common/digest.h"
#include "formats/json/types.h"
#include "io/sort/sorter.h"
#include "media/image/perceptual_hash.h"

namespace shard::audit {

/// A sample counts once in a breakdown, or once for each of its annotations.
struct Task {
  std::string value;
  std::optional<double> seconds;
};

enum class TextKind : std::uint8_t { none, empty, caption, boxes };

struct SampleRecord {
  std::string name;
  std::vector<std::string> aliases;
  std::string split;
  bool is_other = false;
  std::uint64_t bytes = 0;

  /// Of its picture, or else of its first member.
  Location where;
  std::uint32_t shard = 0;
  std::uint64_t picture_offset = 0;
  std::uint64_t picture_bytes = 0;  ///< 0 if it has none.
  std::uint32_t width = 0;
  std::uint32_t height = 0;

  std::optional<Digest> digest;
  std::optional<image::PerceptualHash> print;
  std::optional<PictureScores> scores;

  std::set<std::string> classes;
  bool has_labels = false;
  TextKind text = TextKind::none;
  json::Types types;                     ///< Each place begins with its field.
  std::vector<std::vector<Task>> tasks;  ///< For each breakdown.

  std::set<std::string> codes;  ///< Of its findings.
  bool is_faulty = false;       ///< Its own content is wrong, as opposed to its being there.

  [[nodiscard]] std::string label() const;
};

/// The dossiers of all samples, on disk. They end up in the order in which copies are preferred:
/// other data, held-out splits, larger pictures, larger files, names.
class SampleRecords {
 public:
  /// Identifies a dossier, and is lower for a preferred one.
  using RecordId = std::uint64_t;
  using Visit = std::function<void(RecordId, SampleRecord&)>;

  SampleRecords(Job& job, std::size_t memory_bytes);

  /// Thread-safe.
  void add(const SampleRecord& record);
  /// Ends the adding, and visits each. To be called once, before the two below.
  void close(const Visit& visit);

  void for_each(const Visit& visit) const;
  [[nodiscard]] SampleRecord at(RecordId place) const;

 private:
  const Job& job_;
  Sorter unsorted_;
  RecordFile file_;
};

}  // namespace shard::audit
