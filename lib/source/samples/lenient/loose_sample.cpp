#include "source/samples/lenient/loose_sample.h"

#include "formats/media/kind.h"
#include "source/files/file_names.h"

namespace shard {

bool is_loose_image(const Entry& file) {
  return file.kind != EntryKind::table && is_media_field(split_name(file.name).field);
}

std::string encode_loose_sample(std::span<const LooseFile> files) {
  std::string record;
  for (const LooseFile& file : files) {
    put_text(record, encode_entry(file));
    put_text(record, file.picture);
    put_text(record, file.annotations);
  }
  return record;
}

LooseSample parse_loose_sample(std::string_view record) {
  LooseSample sample;
  for (ByteReader reader(record); !reader.empty();) {
    sample.push_back({parse_entry(reader.get_text())});
    sample.back().picture = reader.get_text();
    sample.back().annotations = reader.get_text();
  }
  return sample;
}

}  // namespace shard
