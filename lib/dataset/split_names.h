// Split names: which words mean training, validation or test data.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shard {

inline constexpr std::string_view default_split = "train";
/// The split that --val makes.
inline constexpr std::string_view held_out_split = "val";

/// `train`, `val`, `test` and their usual variants, in any letter case and with any number.
bool is_split_name(std::string_view name);
/// The split names that are not for training.
bool is_held_out_split(std::string_view name);

enum class SplitKind : std::uint8_t { none, training, validation, test };

SplitKind split_kind(std::string_view name);
/// The kind of the last split name in `text`, as in `instances_val2017.json` or `a/train/b`.
SplitKind split_mentioned_in(std::string_view text);
/// Whether `name` can be part of a shard's file name, for every reader and every shell.
bool is_valid_split(std::string_view name);
/// `val`, `test`, or otherwise `train`.
std::string_view usual_split_name(SplitKind kind);

}  // namespace shard
