// ArchiveLister: lists the members of one archive of any format, and spools those that cannot be
// read in place. Thread-safe.
#pragma once

#include "formats/archive/signature.h"
#include "formats/common/bytes.h"
#include "source/archive/entry_list.h"
#include "source/archive/name_decoder.h"
#include "source/archive/open_archives.h"
#include "source/archive/spools.h"

namespace shard::archive {

class ArchiveLister {
 public:
  /// The arguments must outlive the lister.
  ArchiveLister(const ArchiveContext& context, Spools& spools, const NameDecoder& names)
      : context_(context), spools_(spools), names_(names) {}

  /// Up to `prefetchers` threads fetch a tar's headers ahead. Throws Error.
  [[nodiscard]] EntryList list(Archive archive, unsigned prefetchers) const;

 private:
  [[nodiscard]] Archive decompressed(const Archive& archive) const;
  [[nodiscard]] EntryList open_tar(const Archive& tar, unsigned prefetchers) const;
  [[nodiscard]] EntryList open_zip(const Archive& zip) const;
  [[nodiscard]] Error cut_zip_error(const FileRange& zip, const FormatError& cause) const;
  void spool(const FileRange& archive, ArchiveFormat format, const ArchiveEntrySink& take) const;

  const ArchiveContext& context_;
  Spools& spools_;
  const NameDecoder& names_;
};

}  // namespace shard::archive
