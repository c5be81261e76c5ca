// SourceListing: every file of a pack job's sources, sorted by name.
#pragma once

#include <shard/pack.h>

#include "source/files/listing.h"
#include "source/samples/named/file_roles.h"

namespace shard {

/// Opens the sources, with the fields that the options give them. Throws Error.
Sources open_named_sources(const PackOptions& options);

/// The constructor walks the sources, or reads --files-from, and opens archives. Throws Error.
class SourceListing {
 public:
  struct Options {
    const Selection& selection;
    const TableOptions& tables;
    const ArchiveOptions& archives;
    Path classes_file;
    Path output;
    Path spool_folder;
    const SourceLayout& layout;
    FileRoles& roles;  ///< It must outlive the listing.
  };

  SourceListing(const SourceContext& context, const Options& options, EngineSelector& engines);

  [[nodiscard]] Listing& listing() { return listing_; }
  /// Whether a folder of a source contains the output, and so is not a class.
  [[nodiscard]] bool leads_to_output(const Entry& folder) const;

 private:
  const SourceContext& context_;
  Path output_;
  ListingRules rules_;
  Listing listing_;
  bool met_output_ = false;
};

}  // namespace shard
