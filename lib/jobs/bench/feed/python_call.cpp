// Implements describe_loaders(): finds the datasets that the shards make up, and spells the call.
#include "jobs/bench/feed/python_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/wording.h"
#include "formats/media/kind.h"
#include "jobs/bench/feed/loader_feed.h"

namespace shard {
namespace {

using Notes = std::vector<std::string>;

/// One split of a dataset, which is what a Loader opens.
struct WholeSplit {
  Path folder;
  const Manifest* manifest = nullptr;
  std::string name;
  bool is_only_split = false;
  std::uint64_t samples = 0;
};

/// The shards of all parts, in their order. None may be missing.
std::vector<const ShardFile*> shards_of_all_parts(const BenchSetup& setup) {
  std::vector<const ShardFile*> all;
  auto own = setup.set.shards.begin();
  auto other = setup.set.others.begin();
  while (all.size() < setup.set.shards.size() + setup.set.others.size())
    all.push_back(&*(setup.options.part.takes(all.size()) ? own++ : other++));
  return all;
}

/// Empty unless the shards are whole splits, each in the order of its manifest.
std::vector<WholeSplit> as_whole_splits(std::span<const ShardFile* const> shards) {
  std::vector<WholeSplit> splits;
  while (!shards.empty()) {
    const ShardFile& first = *shards.front();
    if (first.recorded == nullptr) return {};
    WholeSplit& split =
        splits.emplace_back(WholeSplit{absolute_path(first.index_folder()).parent_path(),
                                       first.manifest.get(), first.recorded->split, true});
    for (const ShardEntry& entry : first.manifest->shards) {
      if (entry.split != split.name) {
        split.is_only_split = false;
        continue;
      }
      if (shards.empty() || shards.front()->recorded != &entry) return {};
      shards = shards.subspan(1);
      split.samples += entry.samples;
    }
  }
  return splits;
}

/// The first split whose dataset does not have `field`. Null if there is none, or no `field`.
const WholeSplit* lacking(const std::vector<WholeSplit>& splits, const std::string& field) {
  const auto found = std::ranges::find_if(splits, [&](const WholeSplit& split) {
    return std::ranges::count(split.manifest->fields, field) == 0;
  });
  return field.empty() || found == splits.end() ? nullptr : &*found;
}

std::string python_list(const std::vector<std::string>& items) {
  return "[" + joined(items, ", ") + "]";
}

std::string split_argument(const WholeSplit& split) {
  return split.is_only_split ? "" : ", split=" + python_string(split.name);
}

std::string source_arguments(const std::vector<WholeSplit>& splits, std::uint64_t batch) {
  if (splits.size() == 1) {
    return fmt::format("{}, {}{}", python_string(splits[0].folder.native()), batch,
                       split_argument(splits[0]));
  }
  std::vector<std::string> datasets;
  datasets.reserve(splits.size());
  for (const WholeSplit& split : splits) {
    datasets.push_back(fmt::format("shardpack.Dataset({}{})", python_string(split.folder.native()),
                                   split_argument(split)));
  }
  return fmt::format("{}, {}", python_list(datasets), batch);
}

/// Python refuses fields that have the names of its own keys, and a label that is no integer.
std::string fields_argument(const std::vector<WholeSplit>& splits, const DecodeCounts& decoded,
                            bool decodes, Notes& notes) {
  std::set<std::string> refused{"__key__", "__repeat__"};
  if (decodes) refused.insert({"image", "__crop__", "__flipped__"});
  if (decoded.met_text_label) refused.insert("cls");
  const std::string main_field = decoded.main_field();
  std::set<std::string> fields;
  for (const WholeSplit& split : splits)
    fields.insert(split.manifest->fields.begin(), split.manifest->fields.end());
  std::erase_if(fields, [&](const std::string& field) {
    return decodes && is_selected_image(field, main_field);
  });
  const std::size_t all = fields.size();
  for (const std::string& field : refused) {
    if (fields.erase(field) == 0) continue;
    notes.push_back(field == "cls"
                        ? "the call leaves out cls, because some labels are not integers. To get "
                          "them as bytes, add it to fields and pass parse_labels=False"
                        : fmt::format("the call leaves out the field {}, because a batch uses that "
                                      "name itself",
                                      field));
  }
  if (fields.size() == all) return "";
  std::vector<std::string> literals;
  std::ranges::transform(fields, std::back_inserter(literals), python_string);
  return ", fields=" + python_list(literals);
}

std::string decode_arguments(const ReplayOptions& options, const DecodeCounts& decoded) {
  std::string text =
      options.crop
          ? fmt::format(", decode=shardpack.RandomResizedCrop({}, flip=True)", *options.crop)
          : ", decode=shardpack.FullSize()";
  if (const std::string field = decoded.main_field(); !field.empty())
    text += ", image_field=" + python_string(field);
  if (options.max_pixels != default_max_pixels)
    text += fmt::format(", max_pixels={}", options.max_pixels);
  return text;
}

/// The ranks are left to torch.distributed, so that the same call is right on every rank.
std::string spell_call(const BenchSetup& setup, const RunHistory& history,
                       const std::vector<WholeSplit>& splits, const LoaderSettings& used,
                       Notes& notes) {
  const LoaderPlan& plan = *history.feed->plan();
  const bool decodes = plan.options.decode.has_value();
  std::string text = source_arguments(splits, used.batch_size) +
                     fields_argument(splits, history.decoded, decodes, notes);
  if (decodes) text += decode_arguments(setup.options, history.decoded);
  if (setup.devices.decode == Decode::gpu) text += R"(, device="cuda")";
  if (setup.devices.gpu_share) text += fmt::format(", gpu_decode={:.1f}", *setup.devices.gpu_share);
  if (!used.shuffle) text += ", shuffle=False";
  if (used.shuffle_buffer != plan.wanted.sampler.window_samples)
    text += fmt::format(", shuffle_buffer={}", used.shuffle_buffer);
  std::uint64_t samples = 0;
  for (const WholeSplit& split : splits) samples += split.samples;
  if (remainder_for(samples, used.ranks * setup.options.part.count, used.batch_size) ==
      Remainder::pad) {
    text += R"(, remainder="pad")";
  }
  return fmt::format("shardpack.Loader({}, threads={}, prefetch={})", text, used.threads,
                     used.prefetch);
}

/// Why no call can exist, and what to do about it.
Notes obstacles(const BenchSetup& setup, const LoaderFeed& feed) {
  Notes notes;
  if (!setup.set.missing.empty())
    notes.emplace_back("some shards are missing. Restore them from a copy");
  if (feed.unindexed_shards() == 0) return notes;
  const bool can_adopt = std::ranges::all_of(setup.set.shards, [](const ShardFile& shard) {
    return shard.type.is_tar() && !shard.pipe_copy &&
           (!shard.manifest || shard.manifest->is_adopted);
  });
  notes.push_back(fmt::format(
      "{} of {} had no stored index, {}. Run `shardpack {}` on the input, and measure the result",
      with_commas(feed.unindexed_shards()), counted(setup.set.shards.size(), "shard"),
      setup.set.all_recorded() ? "so shardpack.Loader would read those twice in every epoch"
                               : "and shardpack.Loader needs one",
      can_adopt ? "index" : "convert"));
  notes.push_back(fmt::format(
      "for this run, one scan before the timed runs built the indexes of {} in memory{}",
      counted(feed.scanned_shards(), "shard"),
      setup.scan.bypass_cache ? ". The timed runs did not read from the page cache" : ""));
  return notes;
}

void note_lowered_settings(const LoaderPlan& plan, std::uint64_t memory_bytes, Notes& notes) {
  std::vector<std::string> lowered;
  const auto compare = [&](std::string_view name, std::uint64_t wanted, std::uint64_t used) {
    if (used < wanted) lowered.push_back(fmt::format("{} from {} to {}", name, wanted, used));
  };
  const loading::SamplerOptions& sampler = plan.options.sampler;
  compare("shuffle_buffer", plan.wanted.sampler.window_samples, sampler.window_samples);
  compare("prefetch", plan.wanted.prefetch, plan.options.prefetch);
  compare("batch_size", plan.wanted.sampler.batch_size, sampler.batch_size);
  if (!lowered.empty()) {
    notes.push_back(fmt::format(
        "the memory limit of {} lowered {}. To measure the full settings, pass --memory {}M",
        byte_size(memory_bytes), listed(lowered), divide_up(plan.wanted_bytes, 1 << 20)));
  }
  if (!sampler.shuffle) {
    notes.emplace_back(
        "shuffling was turned off, because each rank would read 8 shards at once. To measure it, "
        "raise the limit on open files (ulimit -n) or --memory");
  }
}

void note_differences(const BenchSetup& setup, const RunHistory& history, Notes& notes) {
  const LoaderPlan& plan = *history.feed->plan();
  note_lowered_settings(plan, setup.loader_memory_bytes(), notes);
  const std::uint64_t rank_samples = divide_up(history.feed->catalog()->samples(), plan.ranks());
  if (setup.workload.gpus() > 0 && rank_samples < setup.workload.balance->batch) {
    notes.push_back(fmt::format(
        "the batches were smaller than --batch, because a rank has only {} in an epoch. Each step "
        "took the batches of several epochs. Measure with a larger dataset",
        counted(rank_samples, "sample")));
  }
  if (const Part part = setup.options.part; part.count > 1) {
    notes.push_back(fmt::format(
        "with --part, each node read its own shards. In training, the Loader divides the samples "
        "among all {} itself",
        counted(plan.ranks() * part.count, "rank")));
  }
  if (setup.devices.gpu_share) {
    notes.emplace_back(
        "without a hardware decoder, this run gave all JPEGs to nvJPEG's kernels, as "
        "gpu_decode=1.0 "
        "does. In training, those take GPU time from the model, which this run does not measure. "
        "To measure the Loader's default on this node, pass --decode cpu");
  }
  if (!history.decoded.main_field().empty()) {
    notes.emplace_back(
        "this run decoded every image of a sample, but shardpack.Loader decodes only image_field, "
        "and stops at a sample that lacks that field");
  }
  if (history.decoded.met_no_image) {
    notes.emplace_back(
        "some samples have no image, and shardpack.Loader stops at those. Remove them with "
        "`shardpack convert --require FIELD`");
  }
}

/// The length of the UTF-8 character with which `bytes` starts, or 0 if it is invalid.
std::size_t character_bytes(std::string_view bytes) {
  for (std::size_t size = 1; size <= std::min<std::size_t>(bytes.size(), 4); ++size) {
    if (is_utf8(bytes.substr(0, size))) return size;
  }
  return 0;
}

std::uint32_t code_point_of(std::string_view character) {
  const auto first = static_cast<std::uint8_t>(character.front());
  std::uint32_t point = character.size() == 1 ? first : first & (0x7FU >> character.size());
  for (const char next : character.substr(1))
    point = (point << 6) | (static_cast<std::uint8_t>(next) & 0x3FU);
  return point;
}

}  // namespace

std::string python_string(std::string_view bytes) {
  std::string text = "\"";
  while (!bytes.empty()) {
    const std::string_view character = bytes.substr(0, character_bytes(bytes));
    if (character.empty()) {
      text += fmt::format("\\udc{:02x}", static_cast<std::uint8_t>(bytes.front()));
    } else if (character == "\"" || character == "\\") {
      text += fmt::format("\\{}", character);
    } else if (const std::uint32_t point = code_point_of(character);
               point < 0x20 || printable(character) != character) {
      text += point > 0xFFFF ? fmt::format("\\U{:08x}", point) : fmt::format("\\u{:04x}", point);
    } else {
      text += character;
    }
    bytes.remove_prefix(std::max<std::size_t>(character.size(), 1));
  }
  return text + '"';
}

void describe_loaders(const BenchSetup& setup, const RunHistory& history, ReplayResult& result) {
  Notes& notes = result.loader_notes;
  if (setup.devices.direct) {
    notes.emplace_back(
        "shardpack.Loader does not read through cuFile. Leave out --gds to measure what it can do");
  }
  if (!history.has_loaders()) return;
  const LoaderFeed& feed = *history.feed;
  const LoaderPlan& plan = *feed.plan();
  const loading::SamplerOptions& sampler = plan.options.sampler;
  const LoaderSettings& used = result.loader.emplace(
      LoaderSettings{.ranks = plan.ranks(),
                     .batch_size = sampler.batch_size,
                     .shuffle = sampler.shuffle,
                     .shuffle_buffer = sampler.window_samples,
                     .prefetch = plan.options.prefetch,
                     .threads = threads_per_rank(result.tuning.threads, plan.ranks()),
                     .memory_bytes = setup.loader_memory_bytes(),
                     .steps = loading::count_steps(feed.catalog()->samples(), sampler),
                     .first_epoch = feed.first_epoch(),
                     .first_keys = feed.first_keys()});
  notes = obstacles(setup, feed);
  if (notes.empty()) {
    const std::vector<WholeSplit> splits = as_whole_splits(shards_of_all_parts(setup));
    if (splits.empty()) {
      notes.emplace_back(
          "shardpack.Loader opens whole splits, and not single shards. Pass the dataset's folder, "
          "and --split if it has several splits");
    } else if (const WholeSplit* other = lacking(splits, history.decoded.main_field())) {
      notes.push_back(fmt::format(
          "samples have several images, so shardpack.Loader needs one image_field, but {} has no "
          "field {}. Measure the datasets separately",
          other->folder.native(), history.decoded.main_field()));
    } else {
      result.loader_call = spell_call(setup, history, splits, used, notes);
    }
  }
  note_differences(setup, history, notes);
}

}  // namespace shard
