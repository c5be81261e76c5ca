// Writes Megatron-Energon's files: an offset list for each tar, and three files in .nv-meta.
#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "formats/media/kind.h"
#include "formats/tar/header.h"
#include "jobs/export/trainers.h"
#include "query/indexed_samples.h"

namespace shard {
namespace {

/// What every sample has.
struct CommonContent {
  std::atomic<bool> one_image = true;
  std::atomic<bool> txt = true;
  std::atomic<bool> cls = true;
};

/// Each sample's first header, and then the end of the last sample.
std::string energon_offsets(const Index& index, const std::vector<std::string>& images,
                            CommonContent& common) {
  std::string offsets;
  offsets.reserve((index.samples() + 1) * sizeof(std::uint64_t));
  for (std::size_t sample = 0; sample < index.samples(); ++sample) {
    put<std::uint64_t>(offsets, tar::padded(index.start_of(sample)));
    unsigned image_count = 0;
    bool has_txt = false;
    bool has_cls = false;
    for (const std::size_t member : index.members_of(sample)) {
      const std::string_view field = index.field(member);
      image_count += is_one_of(field, images) ? 1U : 0U;
      has_txt = has_txt || field == "txt";
      has_cls = has_cls || field == "cls";
    }
    if (image_count != 1 && common.one_image) common.one_image = false;
    if (!has_txt && common.txt) common.txt = false;
    if (!has_cls && common.cls) common.cls = false;
  }
  put<std::uint64_t>(offsets, tar::padded(index.start_of(index.samples())));
  return offsets;
}

/// A class, and the content of dataset.yaml. A sample type must suit every sample, since Energon
/// would skip the others.
std::pair<std::string, std::string> energon_config(const std::vector<std::string>& fields,
                                                   const std::vector<std::string>& images,
                                                   const CommonContent& common) {
  const auto typed = [](const char* type, const std::string& field_map) {
    return std::pair<std::string, std::string>(
        type, fmt::format("sample_type:\n  __module__: megatron.energon\n  __class__: {}\n"
                          "field_map:\n{}",
                          type, field_map));
  };
  const std::string image = fmt::format("  image: {}\n", joined(images, ","));
  if (common.one_image && common.txt) return typed("CaptioningSample", image + "  caption: txt\n");
  if (common.one_image && !is_one_of("txt", fields)) {
    if (common.cls) return typed("ImageClassificationSample", image + "  label: cls\n");
    if (fields.size() == images.size()) return typed("ImageSample", image);
  }
  if (common.txt && std::ranges::none_of(fields, is_media_field))
    return typed("TextSample", "  text: txt\n");
  return {"CrudeWebdataset", "__module__: megatron.energon\n__class__: CrudeWebdataset\n"};
}

}  // namespace

std::string export_for_energon(Job& job, const Catalog& catalog, ExportFolder& folder,
                               FindingLog& findings) {
  const Manifest& manifest = catalog.manifest();
  const std::vector<std::uint64_t> numbers = numbers_within_splits(manifest);
  // Not the shards' own names, in which Energon would expand braces.
  const auto name_of_link = [&](std::size_t shard) {
    return shard_name(manifest.shards[shard].split, numbers[shard]);
  };
  std::vector<std::string> images;
  std::ranges::copy_if(manifest.fields, std::back_inserter(images), is_primary_image_field);
  folder.begin(findings);
  if (job.is_strict()) require_no_warning(findings.findings(), "nothing was exported");
  CommonContent common;
  for_each_shard(job, "exporting", catalog, [&](const IndexedSamples& samples) {
    const std::string name = name_of_link(samples.shard());
    folder.write(name + ".idx", energon_offsets(samples.index(), images, common));
    folder.link_shard(name, samples.shard());
  });

  std::vector<std::string> counts;
  std::map<std::string, std::vector<std::string>> splits;
  for (std::size_t i = 0; i < manifest.shards.size(); ++i) {
    const ShardEntry& shard = manifest.shards[i];
    if (shard.samples == 0) continue;
    const std::string& name = splits[shard.split].emplace_back(quoted_for_trainer(name_of_link(i)));
    counts.push_back(fmt::format("{}: {}", name, shard.samples));
  }
  std::string parts = "split_parts:\n";
  for (const auto& [split, names] : splits)
    parts += fmt::format("  {}:\n  - {}\n", quoted_for_trainer(split), joined(names, "\n  - "));
  folder.write(".nv-meta/split.yaml", parts);
  const auto [type, config] = energon_config(manifest.fields, images, common);
  const bool is_new = folder.write_once(".nv-meta/dataset.yaml", config);
  folder.write_expiring(".nv-meta/.info.json",
                        fmt::format("{{\"shard_counts\": {{\n{}\n}}}}\n", joined(counts, ",\n")));
  return is_new ? type : "";
}

}  // namespace shard
