// A user's table or list, in whatever encoding, as UTF-8.
#pragma once

#include <streambuf>

#include "base/finding_log.h"
#include "base/threads/job.h"
#include "io/file_range.h"

namespace shard {

struct TextContext {
  Job& job;
  Path scratch_folder;
  FindingLog& findings;
  std::string encoding;  ///< The user's word, if any.
};

/// Without its byte-order mark. Text that is not UTF-8 is converted in a scratch file; if nothing
/// tells its encoding, from Windows-1252, with a warning. Throws Error if it is no text.
FileRange as_utf8(FileRange text, const TextContext& context);

/// The same, but bytes that bear no sign of Unicode stay as they are: they may be file names.
FileRange as_bytes_or_utf8(FileRange text, const TextContext& context);

/// Reads a range from its start, for a parser of streams. Its calls throw Error.
class RangeBuffer final : public std::streambuf {
 public:
  RangeBuffer(const Job& job, FileRange range) : job_(job), range_(std::move(range)) {}

 private:
  int_type underflow() override;

  const Job& job_;
  FileRange range_;
  std::uint64_t done_ = 0;
  std::string chunk_;
};

/// Visits each piece of `text` between the characters of `ends`, but for empty ones. Throws Error
/// for one of more than `max_bytes`.
void for_each_line(const Job& job, const FileRange& text, std::string_view ends,
                   std::size_t max_bytes, const std::function<void(std::string_view)>& visit);

}  // namespace shard
