// Text files: reads a user's table or list as UTF-8, whatever encoding it was saved in.
#pragma once

#include <shard/sources.h>

#include "base/finding_log.h"
#include "base/message.h"
#include "base/threads/job.h"
#include "io/file_range.h"

namespace shard {

struct TextContext {
  Job& job;
  Path scratch_folder;
  FindingLog& findings;
  std::string encoding;                                          ///< --encoding, or empty.
  std::uint64_t max_expansion = ArchiveOptions().max_expansion;  ///< For compressed tables.
};

/// File names are raw bytes, so a list of them is converted only if it is UTF-16 or UTF-32.
enum class TextKind : std::uint8_t { prose, file_names };

/// Returns `text` as UTF-8 without a byte-order mark, in a scratch file if it had to be converted.
/// The encoding is the first of: the mark's, the context's, UTF-16 if the NULs show it, UTF-8, and
/// Windows-1252 with a warning. Throws Error for binary data, and for a mixture of encodings.
FileRange decode_text(FileRange text, const TextContext& context, TextKind kind = TextKind::prose);

/// Throws an Error of the kind `data` about `text`.
[[noreturn]] void refuse_text(const FileRange& text, const Message& why);

/// Visits each non-empty line. Any character of `ends` ends a line. Throws Error for a line longer
/// than `max_bytes`.
void for_each_line(const Job& job, const FileRange& text, std::string_view ends,
                   std::size_t max_bytes, const std::function<void(std::string_view)>& visit);

}  // namespace shard
