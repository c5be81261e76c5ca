#include "jobs/audit/sample_record.h"

#include "base/format.h"
#include "base/record.h"
#include "dataset/split_names.h"
#include "source/files/file_names.h"

namespace shard {

SHARD_RECORD(PictureScores, sharpness, brightness, contrast);
SHARD_RECORD(image::PerceptualHash, even, odd);
SHARD_RECORD(audit::Task, value, seconds);
SHARD_RECORD(audit::SampleRecord, name, aliases, split, is_other, bytes, where, shard,
             picture_offset, picture_bytes, width, height, digest, print, scores, classes,
             has_labels, text, types, tasks, codes, is_faulty);

namespace audit {
namespace {

std::string rank_of(const SampleRecord& record) {
  std::string rank;
  put<std::uint8_t>(rank, record.is_other ? 0 : 1);
  put(rank,
      static_cast<std::uint8_t>(~std::max(static_cast<unsigned>(split_mentioned_in(record.split)),
                                          static_cast<unsigned>(SplitKind::training))));
  put_big_endian(rank, ~(std::uint64_t{record.width} * record.height));
  put_big_endian(rank, ~record.picture_bytes);
  return rank.append(record.name).append(1, '\0');
}

SampleRecord parse(std::string_view bytes) {
  SampleRecord record;
  from_record(bytes, record);
  return record;
}

}  // namespace

std::string SampleRecord::label() const {
  return joined(std::vector(classes.begin(), classes.end()), ", ");
}

SampleRecords::SampleRecords(Job& job, std::size_t memory_bytes)
    : job_(job),
      unsorted_(job, temporary_folder(), memory_bytes),
      file_(File::temporary(temporary_folder())) {}

void SampleRecords::add(const SampleRecord& record) {
  std::string bytes = rank_of(record);
  const auto rank_bytes = static_cast<std::uint32_t>(bytes.size());
  put(bytes.append(to_record(record)), rank_bytes);
  unsorted_.add(bytes);
}

void SampleRecords::close(const Visit& visit) {
  unsorted_.drain([&](std::string_view bytes) {
    bytes.remove_suffix(sizeof(std::uint32_t));
    bytes.remove_prefix(load<std::uint32_t>(bytes.end()));
    SampleRecord record = parse(bytes);
    visit(file_.size(), record);
    file_.append(bytes);
  });
  file_.flush();
}

void SampleRecords::for_each(const Visit& visit) const {
  RecordFile::Reader reader = file_.reader();
  for (RecordId place = 0; const auto bytes = reader.next(); place = reader.offset()) {
    job_.checkpoint();
    SampleRecord record = parse(*bytes);
    visit(place, record);
  }
}

SampleRecord SampleRecords::at(RecordId place) const {
  return parse(RecordFile::Reader(file_, place, file_.size(), 1 << 10).next().value());
}

}  // namespace audit
}  // namespace shard
