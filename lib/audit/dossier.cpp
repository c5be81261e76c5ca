#include "audit/dossier.h"

#include "core/record.h"
#include "core/words.h"
#include "source/names.h"

namespace shard {

SHARD_RECORD(PictureScores, sharpness, brightness, contrast);
SHARD_RECORD(image::Fingerprint, even, odd);
SHARD_RECORD(audit::Task, value, seconds);
SHARD_RECORD(audit::Dossier, name, aliases, split, is_other, bytes, where, shard, picture_offset,
             picture_bytes, width, height, digest, print, scores, classes, has_labels, text, types,
             tasks, codes, is_faulty);

namespace audit {
namespace {

std::string rank_of(const Dossier& dossier) {
  std::string rank;
  put<std::uint8_t>(rank, dossier.is_other ? 0 : 1);
  put(rank,
      static_cast<std::uint8_t>(~std::max(static_cast<unsigned>(split_mentioned_in(dossier.split)),
                                          static_cast<unsigned>(SplitKind::training))));
  put_big_endian(rank, ~(std::uint64_t{dossier.width} * dossier.height));
  put_big_endian(rank, ~dossier.picture_bytes);
  return rank.append(dossier.name).append(1, '\0');
}

Dossier parse(std::string_view record) {
  Dossier dossier;
  from_record(record, dossier);
  return dossier;
}

}  // namespace

std::string Dossier::label() const {
  return joined(std::vector(classes.begin(), classes.end()), ", ");
}

Dossiers::Dossiers(Job& job, std::size_t memory_bytes)
    : job_(job),
      unsorted_(job, temporary_folder(), memory_bytes),
      file_(File::temporary(temporary_folder())) {}

void Dossiers::add(const Dossier& dossier) {
  std::string record = rank_of(dossier);
  const auto rank_bytes = static_cast<std::uint32_t>(record.size());
  put(record.append(to_record(dossier)), rank_bytes);
  unsorted_.add(record);
}

void Dossiers::close(const Visit& visit) {
  unsorted_.drain([&](std::string_view record) {
    record.remove_suffix(sizeof(std::uint32_t));
    record.remove_prefix(load<std::uint32_t>(record.end()));
    Dossier dossier = parse(record);
    visit(file_.size(), dossier);
    file_.append(record);
  });
  file_.flush();
}

void Dossiers::for_each(const Visit& visit) const {
  RecordFile::Reader reader = file_.reader();
  for (Place place = 0; const auto record = reader.next(); place = reader.offset()) {
    job_.checkpoint();
    Dossier dossier = parse(*record);
    visit(place, dossier);
  }
}

Dossier Dossiers::at(Place place) const {
  return parse(RecordFile::Reader(file_, place, file_.size(), 1 << 10).next().value());
}

}  // namespace audit
}  // namespace shard
