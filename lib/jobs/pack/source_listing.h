// What is to be packed: the sources' files, and the tables that go with them.
#pragma once

#include "pipeline/context.h"
#include "source/files/listing.h"
#include "source/files/text_file.h"

namespace shard {

/// Opens the sources, with the fields that the options give them. Throws Error.
Sources open_named_sources(const PackOptions& options);

TextContext text_context(const PlanContext& context);

/// A file's path within a source, with that source's number, if it lies in one.
std::optional<std::pair<std::uint32_t, std::string>> place_in_sources(const Sources& sources,
                                                                      const Path& file);

/// Every file of the sources. Construction walks them, or reads their list, and opens archives.
/// Throws Error.
class SourceListing {
 public:
  SourceListing(const PlanContext& context, std::size_t memory_bytes);

  [[nodiscard]] Listing& listing() { return listing_; }
  /// Whether a folder of a source merely leads to the output.
  [[nodiscard]] bool leads_to_output(const Entry& folder) const;

 private:
  void require_word_on_archives() const;

  const PlanContext& context_;
  ListingRules rules_;
  Listing listing_;
  bool met_output_ = false;
};

}  // namespace shard
