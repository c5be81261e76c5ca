// What PackOptions mean: their defaults and limits, the number of shards, the order of samples.
#pragma once

#include <shard/pack.h>

#include "formats/manifest/manifest.h"

namespace shard {

using OptionMap = std::map<std::string, OptionValue>;

/// Replaces `automatic` with the given defaults. The other functions here expect resolved options.
PackOptions resolve_defaults(PackOptions options, Order order, ImageMode images);

inline MediaMode default_media_mode(ImageMode images) {
  return images == ImageMode::trust ? MediaMode::trust : MediaMode::check;
}

/// Throws Error for options that contradict each other or are out of range.
void validate(const PackOptions& options);

/// Normalises valid fields from their typed to their stored form, and sorts the longest first.
std::vector<std::string> as_fields(const std::vector<std::string>& typed);

/// Ranks times workers; 1 if neither is given.
std::uint64_t reader_count(const PackOptions& options);

/// The number of shards for a split. `--shards` concerns the main split only.
std::uint64_t shard_count(const PackOptions& options, std::uint64_t samples, std::uint64_t bytes,
                          bool is_main_split);

/// At most `wanted` shards, none of them empty, and a multiple of the readers if possible.
std::uint64_t fit_shard_count(const PackOptions& options, std::uint64_t wanted,
                              std::uint64_t samples);

/// Whether --even applies. It never drops samples from a held-out split.
bool is_evened(const PackOptions& options, std::string_view split);
inline Skip evened_out() {
  return {
      .reason = "even",
      .message = "--even left this sample out so that all shards have the same number of samples"};
}

/// Within a split, samples are ordered by this, and then by key.
std::uint64_t order_hash(const PackOptions& options, std::string_view key);

bool rewrites_images(const ImageOptions& options);

}  // namespace shard
