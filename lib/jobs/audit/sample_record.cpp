// Encodes sample records, and sorts them by preference.
#include "jobs/audit/sample_record.h"

#include "base/record.h"
#include "base/wording.h"
#include "dataset/split_names.h"

namespace shard {

SHARD_RECORD(PictureScores, sharpness, brightness, contrast);
SHARD_RECORD(image::PerceptualHash, even, odd);
SHARD_RECORD(ThumbnailBox, left, top, right, bottom, image_width, image_height);
SHARD_RECORD(audit::AnnotationTask, value, seconds);
SHARD_RECORD(audit::SampleRecord, name, aliases, split, is_other, bytes, where, shard, last_offset,
             image_offset, image_bytes, width, height, is_rotated, media, digest, perceptual_hash,
             scores, classes, has_labels, text, types, tasks, codes, is_faulty, boxes);

namespace audit {
namespace {

SampleRecord parse(std::string_view bytes) {
  SampleRecord record;
  from_record(bytes, record);
  return record;
}

}  // namespace

void SampleRecord::report(FindingLog& findings, Finding finding) {
  codes.insert(finding.code);
  if (!is_other) findings.add(std::move(finding));
}

void SampleRecord::report_fault(FindingLog& findings, Finding finding) {
  is_faulty = true;
  report(findings, std::move(finding));
}

std::string SampleRecord::label() const {
  return joined(std::vector(classes.begin(), classes.end()), ", ");
}

SampleRecords::SampleRecords(Job& job, std::size_t memory_bytes)
    : job_(job),
      unsorted_(job, temporary_folder(), memory_bytes),
      file_(File::temporary(temporary_folder())) {}

void SampleRecords::add(const SampleRecord& record) {
  const SplitKind split = std::max(split_mentioned_in(record.split), SplitKind::training);
  // Complemented values sort in descending order.
  unsorted_.add(to_record(!record.is_other,
                          static_cast<std::uint8_t>(~static_cast<unsigned>(split)),
                          ~(std::uint64_t{record.width} * record.height), ~record.image_bytes,
                          SortKey{record.name}, record));
}

void SampleRecords::close(const RecordVisitor& visit) {
  std::string name;
  unsorted_.drain([&](std::string_view sorted) {
    // Skips the sort key that add() put first.
    const std::string_view bytes = from_record(sorted, bool{}, std::uint8_t{}, std::uint64_t{},
                                               std::uint64_t{}, SortKey{name});
    SampleRecord record = parse(bytes);
    visit(file_.size(), record);
    file_.append(bytes);
  });
  file_.flush();
}

void SampleRecords::for_each(const RecordVisitor& visit) const {
  RecordFile::RangeReader reader = file_.reader();
  for (RecordId id = 0; const auto bytes = reader.next(); id = reader.offset()) {
    job_.checkpoint();
    SampleRecord record = parse(*bytes);
    visit(id, record);
  }
}

SampleRecord SampleRecords::at(RecordId id) const {
  return parse(RecordFile::RangeReader(file_, id, file_.size(), 1 << 10).next().value());
}

}  // namespace audit
}  // namespace shard
