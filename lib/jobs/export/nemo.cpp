// Writes NeMo's tarred audio layout: for each split, a manifest for each tar, and a configuration.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/message.h"
#include "formats/media/kind.h"
#include "formats/tar/header.h"
#include "jobs/export/trainers.h"
#include "query/indexed_samples.h"

namespace shard {
namespace {

[[noreturn]] void refuse_for_nemo(const SampleView& sample, std::string_view why) {
  throw Error(ErrorKind::data, sample.where(), std::string(why));
}

bool is_audio_field(std::string_view field) { return media_kind(field) == MediaKind::audio; }

std::size_t only_audio_of(const SampleView& sample) {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < sample.members(); ++i) {
    if (!is_audio_field(sample.member(i).field)) continue;
    if (std::exchange(found, i)) {
      refuse_for_nemo(sample,
                      "this sample has several audio files, but NeMo takes one. Leave the others "
                      "out with `shardpack convert --drop`");
    }
  }
  if (!found) {
    refuse_for_nemo(sample,
                    "this sample has no audio, so NeMo would skip it. Remove such samples with "
                    "`shardpack remove --where \"duration is null\"`");
  }
  // NeMo decodes with libsndfile, and only warns of what that cannot read.
  const std::string_view extension = extension_of(sample.member(*found).field);
  if (is_one_of(extension, std::array{"m4a", "aac", "mka", "wma", "amr"})) {
    refuse_for_nemo(sample,
                    fmt::format("NeMo cannot decode {} files in a tar, and would skip them. "
                                "Convert the audio to FLAC or WAV",
                                extension));
  }
  return *found;
}

/// Fields are in lower case, but another tool's tar may spell the member `A.WAV`.
std::string member_name_in_tar(const IndexedSamples& sample, std::size_t member,
                               const ReadableFile* foreign_tar) {
  std::string name = fmt::format("{}.{}", sample.key(), sample.member(member).field);
  if (foreign_tar == nullptr) return name;
  const std::string block =
      foreign_tar->read_text(sample.extent(member).offset - tar::block_bytes, tar::block_bytes);
  const auto header =
      block.size() == tar::block_bytes ? tar::parse_header(as_bytes(block)) : std::nullopt;
  return header && ascii_lower(header->path()) == ascii_lower(name) ? header->path() : name;
}

std::string manifest_line(IndexedSamples& sample, std::uint64_t shard_id,
                          const ReadableFile* foreign_tar, FindingLog& findings) {
  const std::size_t audio = only_audio_of(sample);
  const std::string name = member_name_in_tar(sample, audio, foreign_tar);
  const std::string_view stem = std::string_view(name).substr(0, name.rfind('.'));
  if (const std::size_t at = stem.rfind("-sub");
      !is_utf8(name) || (at != std::string_view::npos && parse_unsigned(stem.substr(at + 4)))) {
    refuse_for_nemo(sample,
                    "NeMo would skip this sample, because its key is not valid UTF-8, or ends in "
                    "-sub and a number. Rename the file, and pack again");
  }
  const std::optional<MediaInfo> info = sample.media(audio);
  if (!info) {
    refuse_for_nemo(sample,
                    "the duration of this audio is unknown, because it is damaged or in a format "
                    "that cannot be measured. Remove the sample, or convert it to FLAC or WAV");
  }
  const std::optional<std::string> text = sample.text("txt");
  if (!text) {
    findings.add(Severity::warning, "no_transcript", sample.where(),
                 "this sample has no field txt, so its text is empty. Add transcripts with "
                 "`shardpack attach`");
  } else if (!is_utf8(*text)) {
    refuse_for_nemo(
        sample, "the transcript is not valid UTF-8. Replace it with `shardpack attach --replace`");
  }
  const std::string line = text.value_or("");
  return fmt::format(
      "{{\"audio_filepath\": {}, \"duration\": {}, \"text\": {}, \"shard_id\": {}}}\n",
      quoted_for_trainer(name), info->duration,
      quoted_for_trainer(std::string_view(line).substr(0, line.find_last_not_of("\r\n") + 1)),
      shard_id);
}

void write_nemo_manifest(const Job& job, IndexedSamples& samples, std::uint64_t shard_id,
                         const File& file, FindingLog& findings) {
  const std::unique_ptr<ReadableFile> foreign_tar =
      samples.file().manifest->is_adopted ? open_present(samples.file()) : nullptr;
  std::uint64_t written = 0;
  for (bool has_more = samples.next(); has_more;) {
    job.checkpoint();
    std::string lines;
    for (; has_more && lines.size() < (256 << 10); has_more = samples.next())
      lines += manifest_line(samples, shard_id, foreign_tar.get(), findings);
    file.write(std::exchange(written, written + lines.size()), as_bytes(lines));
  }
  file.sync();
}

/// NeMo expands a range in braces, and takes a lone manifest for one of all shards.
std::string nemo_config(const ExportFolder& folder, const std::string& split,
                        std::uint64_t shards) {
  const auto pattern = [&](const char* start, const char* end) {
    return quoted_for_trainer(
        folder.path_of(fmt::format("{}/{}__OP_0..{}_CL_{}", split, start, shards - 1, end))
            .native());
  };
  return fmt::format(
      "- type: nemo_tarred\n  manifest_filepath: {}\n  tarred_audio_filepaths: {}\n"
      "  # The tars may have members besides the audio, such as the transcripts.\n"
      "  skip_missing_manifest_entries: true\n",
      pattern("manifest", ".json"), pattern("audio", ".tar"));
}

}  // namespace

void export_for_nemo(Job& job, const Catalog& catalog, ExportFolder& folder, FindingLog& findings) {
  const Manifest& manifest = catalog.manifest();
  if (std::ranges::none_of(manifest.fields, is_audio_field)) {
    throw_usage_error(catalog.folder(),
                      "this dataset has no audio, but the export is for NeMo's speech models. For "
                      "its multimodal models, export for energon");
  }
  if (folder.path_of("").native().find_first_of("{}[]()<>,") != std::string::npos) {
    throw_usage_error(
        folder.path_of(""),
        "NeMo would take the brackets or the comma in this path for a pattern. Choose "
        "another folder");
  }
  const std::vector<std::uint64_t> numbers = numbers_within_splits(manifest);
  folder.begin(findings);
  for_each_shard(job, "exporting", catalog, [&](IndexedSamples& samples) {
    const std::uint64_t number = numbers[samples.shard()];
    const File file = folder.create(fmt::format("{}/manifest_{}.json", samples.split(), number));
    write_nemo_manifest(job, samples, number, file, findings);
  });
  if (job.is_strict()) require_no_warning(findings.findings(), "the export is not complete");
  // The links come last. NeMo would skip the samples that an unfinished manifest lacks.
  std::map<std::string, std::uint64_t> counts;
  for (std::size_t i = 0; i < manifest.shards.size(); ++i) {
    const ShardEntry& shard = manifest.shards[i];
    if (shard.samples == 0) continue;
    folder.link_shard(fmt::format("{}/audio_{}.tar", shard.split, numbers[i]), i);
    ++counts[shard.split];
  }
  for (const auto& [split, shards] : counts)
    folder.write(split + "/input_cfg.yaml", nemo_config(folder, split, shards));
}

}  // namespace shard
