// Collects a DecodeSet by scanning the start of a few shards, and presents its samples as loaded.
#include "jobs/bench/decode_set.h"

#include <algorithm>

#include "base/memory/budget.h"
#include "formats/index/builder.h"
#include "formats/media/kind.h"
#include "media/image/image_processor.h"
#include "reader/scan/shard_scanner.h"

namespace shard {
namespace {

constexpr std::size_t max_decode_set_shards = 8;
constexpr std::uint64_t max_decode_set_bytes = 24 << 20;
/// A shard whose first sample is larger adds nothing to the DecodeSet.
constexpr std::uint64_t max_first_sample_bytes = 256 << 20;

HeldSample hold(const ScannedSample& seen, std::size_t shard) {
  HeldSample sample{shard, std::string(seen.key), seen.end - seen.offset};
  for (std::size_t i = 0; i < seen.members.size(); ++i) {
    ScannedMember& member = seen.members[i];
    if (!is_image_field(member.field)) continue;
    HeldImage& image =
        sample.images.emplace_back(HeldImage{std::string(member.field), std::move(member.payload)});
    if (seen.index != nullptr)
      image.indexed = seen.index->image(seen.index->first_member(seen.number) + i);
  }
  return sample;
}

}  // namespace

bool lists_images(const ShardSet& set) {
  return std::ranges::any_of(set.shards, [](const ShardFile& shard) {
    return shard.manifest && std::ranges::any_of(shard.manifest->fields, is_image_field);
  });
}

DecodeSet take_decode_set(const Job& job, const ScanSettings& scan, const ShardSet& set) {
  if (set.all_recorded() && !lists_images(set)) return {};
  const std::size_t shards = std::min(set.shards.size(), max_decode_set_shards);
  const auto bytes = std::min(max_decode_set_bytes, job.memory_for(memory_share::decode_set));
  DecodeSet taken;
  for (std::size_t i = 0; i < shards; ++i) {
    const std::size_t number = i * set.shards.size() / shards;
    const ShardFile& shard = set.shards[number];
    const auto take = [&](const ScannedSample& seen) {
      taken.samples.push_back(hold(seen, number));
    };
    const auto wants = [&](const ScannedMember& member) {
      const bool wanted = is_image_field(member.field) && member.size() <= image::max_file_bytes;
      if (wanted && member.size() > job.memory_bytes())
        throw_out_of_budget(member.size(), shard.at(member.extent.offset));
      return wanted;
    };
    const auto is_enough = [&, before = taken.samples.size()](std::uint64_t read) {
      return read >= (taken.samples.size() == before ? max_first_sample_bytes : bytes / shards);
    };
    // This ignores damage, which the later passes over these bytes report.
    scan_shard_until(job, scan, shard, {take, wants}, is_enough);
  }
  for (const HeldSample& sample : taken.samples) {
    for (const HeldImage& image : sample.images) {
      taken.has_images = true;
      taken.has_decodable_images |=
          is_decodable(sniff_image(image.file).value_or(ImageFormat::jpeg));
    }
  }
  return taken;
}

loading::SampleRef as_loaded(const HeldSample& sample, std::shared_ptr<const Catalog> catalog) {
  IndexBuilder builder(false);
  builder.add_sample(sample.key);
  builder.add_member("", "", {});  // an index allows no sample without members
  const auto bytes = std::make_shared<std::string>();
  for (const HeldImage& image : sample.images) {
    builder.add_member(image.field, "",
                       {bytes->size(), image.file.size(), crc32c(as_bytes(image.file))},
                       image.indexed);
    *bytes += image.file;
  }
  const auto chunk = std::make_shared<loading::Chunk>();
  chunk->count = 1;
  chunk->index = std::make_shared<const Index>(builder.finish(bytes->size(), 0));
  chunk->memory = {bytes, reinterpret_cast<std::byte*>(bytes->data())};
  chunk->catalog = std::move(catalog);
  chunk->shard = sample.shard;
  std::promise<void> read;
  read.set_value();
  chunk->is_read = read.get_future();
  return {.chunk = chunk};
}

}  // namespace shard
