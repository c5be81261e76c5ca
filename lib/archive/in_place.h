// Archives whose members lie in them as they are. Listing throws Error for damage.
#pragma once

#include "archive/member.h"
#include "io/engines.h"

namespace shard::archive {

/// Returns false if a member is sparse, and so cannot be read in place. `scouts` threads fetch
/// headers ahead.
bool list_tar(const Job& job, const Archive& tar, unsigned scouts, const MemberSink& take);

struct ZipSurvey {
  bool is_stored = true;  ///< All of it, so that it can be read in place.
  std::uint64_t entries = 0;
  std::uint64_t filled_files = 0;
  std::uint64_t bytes = 0;  ///< Uncompressed.
};

/// Throws FormatError.
ZipSurvey survey_zip(const FileRange& zip);

/// Compares each member's own header with the directory. The places hold only if all is stored.
void list_zip(const Job& job, Engines& engines, const Archive& zip, const MemberSink& take);

/// The Error for a member that does not match its zip's checksum.
Error zip_mismatch(const Path& member);

}  // namespace shard::archive
