// The finding that each fault of a tar shard gives.
#pragma once

#include <shard/finding.h>

#include "formats/tar/scanner.h"

namespace shard {

struct TarFaultReport {
  const char* code;
  const char* message;
  bool damages_sample = false;  ///< The sample that was being read.
  Severity severity = Severity::error;
};

inline TarFaultReport explain_tar_fault(tar::Fault fault) {
  switch (fault) {
    case tar::Fault::bad_header:
      return {"bad_header",
              "a header in or after this sample is damaged, and readers stop at it, some in "
              "silence; restore the shard from a copy",
              true};
    case tar::Fault::long_extension:
      return {"bad_header",
              "a pax header or long name is past the limit of 16 MiB; write the shard anew", true};
    case tar::Fault::bad_padding:
      return {"bad_padding", "a member's padding is not all zeros; restore the shard from a copy",
              true};
    case tar::Fault::cut_in_header:
      return {"truncated", "the shard is cut inside a header; restore it from a copy", true};
    case tar::Fault::cut_in_data:
      return {"truncated", "the shard is cut inside a member; restore it from a copy", true};
    case tar::Fault::cut_at_member:
      return {"truncated",
              "the shard lacks its end marker, so it is cut and readers lose the rest in silence; "
              "restore it from a copy"};
    case tar::Fault::short_end:
      return {"truncated",
              "the shard's end marker has one zero block of two, though no member is lost; append "
              "512 zeros, or use `shardpack convert`"};
    case tar::Fault::joined:
      return {"concatenated",
              "another tar follows an end marker, where readers stop in silence; keep joined tars "
              "apart, or give the file to `shardpack pack`, which reads them all"};
    case tar::Fault::early_end:
      return {"concatenated",
              "members follow an end marker, where readers stop in silence: tars were joined, or a "
              "stretch was zeroed. Keep joined tars apart, or restore the shard from a copy"};
    case tar::Fault::appended_data:
      return {"trailing_data",
              "bytes that are no part of the tar follow its end, where readers stop; `shardpack "
              "convert` leaves them out"};
    case tar::Fault::trailing_data:
      return {"trailing_data",
              "data follows the end marker, where readers stop; a header may have been zeroed. "
              "Compare the shard with its origin"};
    case tar::Fault::zeroed_tail:
      return {"zeroed_tail",
              "the shard ends in more zeros than padding explains, so its tail is lost; restore it "
              "from a copy. If it was written with an unusual blocking factor (tar -b), write it "
              "without",
              true};
    case tar::Fault::long_padding:
      break;
  }
  return {"long_padding",
          "the shard ends in more zeros than usual: padding from tar -b, or a lost tail. "
          "Compare its sample count with its origin",
          false, Severity::warning};
}

}  // namespace shard
