// Compares a dataset's skipped.jsonl with what its manifest records.
#include <fmt/format.h>

#include <map>
#include <string>

#include "base/wording.h"
#include "io/file_range.h"
#include "jobs/check/steps.h"
#include "source/files/text_file.h"

namespace shard {
namespace {

constexpr std::size_t max_skip_line_bytes = 256 << 20;
constexpr std::string_view skipped_list_advice =
    "The samples are not affected, only the record of which files were skipped. Restore the list "
    "from a copy, or pack again";

/// For a manifest without a checksum of the list. Junk files are listed but not counted, so there
/// may be more lines than counts.
std::optional<std::string> compare_line_counts(const Job& job, const Manifest& manifest,
                                               const Path& path) try {
  std::map<std::string, std::uint64_t> unlisted = manifest.skipped_by_reason;
  bool is_malformed = false;
  for_each_line(job, FileRange::of(File::open(path), path), "\n", max_skip_line_bytes,
                [&](std::string_view line) {
                  const std::optional<Skip> skip = parse_skip(line);
                  is_malformed = is_malformed || !skip;
                  const auto left = skip ? unlisted.find(skip->reason) : unlisted.end();
                  if (left != unlisted.end() && left->second > 0) --left->second;
                });
  for (const auto& [reason, count] : unlisted) {
    if (count > 0) {
      return fmt::format(
          "this list is missing {} that the manifest counts as skipped with the reason '{}'",
          counted(count, "sample"), reason);
    }
  }
  return is_malformed ? std::optional<std::string>("a line of this list cannot be parsed")
                      : std::nullopt;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::data && error.kind() != ErrorKind::usage) throw;
  return message_of(error).text;
}

}  // namespace

void check_skipped_list(const Job& job, const Path& folder, const Manifest& manifest, bool is_quick,
                        FindingLog& findings) {
  const Path path = hidden_folder(folder) / skipped_name;
  const std::optional<FileChecksum>& recorded = manifest.skipped_list;
  const FileStatus status = file_status(path);
  const auto report = [&](Severity severity, const char* code, std::string_view cause) {
    findings.add(severity, code, {.path = path}, fmt::format("{}. {}", cause, skipped_list_advice));
  };
  if (status.type == FileType::missing) {
    if (recorded ? recorded->bytes > 0 : !manifest.skipped_by_reason.empty())
      report(Severity::warning, "missing_skipped_list", "this list of skipped files is missing");
  } else if (!recorded) {
    if (const auto cause = compare_line_counts(job, manifest, path))
      report(Severity::warning, "bad_skipped_list", *cause);
  } else if (status.stamp.size != recorded->bytes) {
    report(Severity::error, "bad_skipped_list",
           fmt::format("this list has {}, but the manifest records {}",
                       counted(status.stamp.size, "byte"), with_commas(recorded->bytes)));
  } else if (!is_quick && crc_of_file(path, &job) != recorded->crc) {
    report(Severity::error, "bad_skipped_list", "this list does not match the manifest's checksum");
  }
}

}  // namespace shard
