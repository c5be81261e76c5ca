// Reads the state.json and dataset_dict.json around Arrow shards.
#include "reader/locate/saved_datasets.h"

#include <fmt/format.h>

#include "base/message.h"
#include "dataset/split_names.h"
#include "formats/manifest/saved_dataset.h"

namespace shard {
namespace {

std::optional<SavedDatasetState> read_saved_state(const Path& folder) try {
  if (probe_type(folder / saved_state_name) != FileType::file) return std::nullopt;
  auto state =
      parse_saved_state(read_file(folder / saved_state_name, max_manifest_bytes).value_or(""));
  if (state && state->has_indices) {
    throw_usage_error(folder / saved_state_name,
                      "an indices file selects and orders this dataset's rows, which is not "
                      "supported. With the version of datasets that saved it, run "
                      "`load_from_disk(FOLDER).flatten_indices().save_to_disk(NEW_FOLDER)`");
  }
  return state;
} catch (const FormatError& error) {
  throw Error(ErrorKind::data, {.path = folder / saved_state_name},
              std::string(error.what()) +
                  ". Restore the file, or move it away to read all Arrow files in this folder");
}

/// `_split` stays `train` after train_test_split(), so a folder's name comes first.
std::string split_in_state(const Path& folder) {
  const std::optional<SavedDatasetState> state = read_saved_state(folder);
  if (!state || split_mentioned_in(full_path(folder).filename().native()) != SplitKind::none)
    return {};
  const std::string split = state->split.substr(0, state->split.find('['));  // `test[:10%]`
  return is_valid_split(split) && split != default_split ? split : "";
}

std::vector<std::string> saved_split_names(const Path& folder) try {
  std::vector<std::string> names;
  if (probe_type(folder / saved_splits_name) != FileType::file) return names;
  const std::string text = read_file(folder / saved_splits_name, max_manifest_bytes).value_or("");
  for (const auto& entry : parse_saved_splits(text).entries) names.push_back(entry.split);
  return names;
} catch (const FormatError&) {
  return {};  // listed_splits() warns of it
}

/// `folder` is that of a split in which no shard was found.
void add_lost_split(const Path& folder, const Path& input, std::vector<ShardFile>& shards,
                    FindingLog& findings) {
  const std::optional<std::vector<ShardFile>> listed = saved_shards(folder);
  if (!listed) {
    findings.add(Severity::warning, "partial", {.path = folder},
                 fmt::format("{} lists the split {}, but none of its shards exist. Restore them, "
                             "or pass the folders of the splits that you have",
                             saved_splits_name, folder.filename().native()));
    return;
  }
  for (ShardFile shard : *listed) {
    shard.input_folder = input;
    if (file_type(shard.path) == FileType::missing) shards.push_back(std::move(shard));
  }
}

}  // namespace

std::optional<std::vector<ShardFile>> saved_shards(const Path& folder) {
  const std::optional<SavedDatasetState> state = read_saved_state(folder);
  if (!state) return std::nullopt;
  std::vector<ShardFile> shards;
  shards.reserve(state->files.size());
  for (const std::string& name : state->files) shards.push_back({folder / name});
  return shards;
}

void apply_saved_states(std::vector<ShardFile>& shards, FindingLog& findings) {
  std::map<Path, std::string> splits;  // by folder
  std::map<Path, Path> inputs;         // by the folder above, if that is within an input
  for (ShardFile& shard : shards) {
    if (format_by_name(shard.path.filename().native()) != Format::arrow) continue;
    const Path folder = folder_of(shard.path);
    const auto [split, is_new] = splits.try_emplace(folder);
    if (is_new) split->second = split_in_state(folder);
    if (shard.named_split.empty()) shard.named_split = split->second;
    if (!shard.input_folder.empty() && folder / "" != shard.input_folder / "")
      inputs.emplace(folder.parent_path(), shard.input_folder);
  }
  for (const auto& [top, input] : inputs) {
    for (const std::string& name : saved_split_names(top)) {
      if (!splits.contains(top / name)) add_lost_split(top / name, input, shards, findings);
    }
  }
}

}  // namespace shard
