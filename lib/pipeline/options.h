// What PackOptions mean for the number of shards, and which of them the manifest records.
#pragma once

#include <shard/pack.h>

#include "formats/manifest/manifest.h"

namespace shard {

using OptionMap = std::map<std::string, OptionValue>;

/// Settles what was left `automatic`, as a job with these habits does. All else here expects that.
PackOptions settled(PackOptions options, Order order, ImageMode images);

/// Throws Error for options that contradict each other or are out of range.
void validate(const PackOptions& options);

/// Valid fields as they were typed, as they are stored: the longest first.
std::vector<std::string> as_fields(const std::vector<std::string>& typed);

/// Ranks times workers; 1 if neither is given.
std::uint64_t reader_count(const PackOptions& options);

/// The number of shards for a split. `--shards` concerns the main split only.
std::uint64_t shard_count(const PackOptions& options, std::uint64_t samples, std::uint64_t bytes,
                          bool is_main_split);

/// At most `wanted` shards, none of them empty, and a multiple of the readers if that can be.
std::uint64_t fit_shard_count(const PackOptions& options, std::uint64_t wanted,
                              std::uint64_t samples);

/// Whether --even applies. It never costs a held-out split a sample.
bool is_evened(const PackOptions& options, std::string_view split);

/// Within a split, samples are ordered by this, and then by key.
std::uint64_t order_hash(const PackOptions& options, std::string_view key);

bool rewrites_images(const ImageOptions& options);
/// Whether a member in this field is the image that is filtered by, and rewritten if any is.
bool is_chosen_image(const ImageOptions& options, std::string_view field);
/// Whether it is to become a JPEG in the field `jpg`.
bool is_encoded_image(const ImageOptions& options, std::string_view field);

}  // namespace shard
