#include "media/image/jpeg/diagnose.h"

#include <algorithm>

#include "base/format.h"

namespace shard::image {
namespace {

/// Zeros for a whole block and more, where they cannot be picture data.
constexpr std::size_t telling_zeros = 64;
/// libjpeg reads up to eight bytes ahead, so fewer may not have been decoded at all.
constexpr std::size_t surely_decoded_zeros = 16;
/// A lost sector that decodes as a flat area uses up the picture's blocks early, and leaves much
/// real data over. Either sign alone is common in sound files.
constexpr std::size_t sector_bytes = 512;

using Range = JpegWarnings::Skipped;

std::size_t overlap(Range a, Range b) {
  const std::size_t begin = std::max(a.begin, b.begin);
  return std::max(std::min(a.end, b.end), begin) - begin;
}

Range range_of(const JpegEvidence& evidence, const jpeg::Scan& scan) {
  const auto begin = static_cast<std::size_t>(scan.data.data() - evidence.file.data());
  return {begin, begin + scan.data.size()};
}

Bytes bytes_of(const JpegEvidence& evidence, Range range) {
  return as_bytes(evidence.file.substr(range.begin, range.end - range.begin));
}

/// What of a range in a scan lies past the last of its blocks.
std::size_t skipped_in(const JpegEvidence& evidence, Range range) {
  std::size_t bytes = 0;
  for (const Range skipped : evidence.warnings.skipped) bytes += overlap(range, skipped);
  return bytes;
}

/// Of that, what is not zero padding.
std::size_t data_left_over(const JpegEvidence& evidence, Range scan) {
  std::size_t bytes = 0;
  for (const Range skipped : evidence.warnings.skipped) {
    if (overlap(scan, skipped) > 0 && !all_zero(bytes_of(evidence, skipped)))
      bytes += skipped.end - skipped.begin;
  }
  return bytes;
}

/// Throws if zeros that stand for lost data were decoded.
void judge_zeros(const JpegEvidence& evidence, const jpeg::Scan& scan, ImageInfo& info) {
  const Range whole = range_of(evidence, scan);
  const bool could_be_data = jpeg::zeros_could_be_data(evidence.structure, scan);
  // A flat area has no details to refine, and a gradient's zeros seldom fill a sector.
  const bool refines_details = scan.refines && scan.first_coefficient > 0;
  if (could_be_data && !refines_details && skipped_in(evidence, whole) == 0) return;
  const bool much_is_left = data_left_over(evidence, whole) >= (refines_details ? 1 : sector_bytes);

  std::size_t at = 0;
  while (const std::size_t length = find_zero_run(scan.data, at, telling_zeros)) {
    const Range run{whole.begin + at, whole.begin + at + length};
    const std::size_t padding = skipped_in(evidence, run);
    const std::size_t decoded = length - std::min(padding, length);
    // A lost tail takes the end marker with it, and its zeros outlast the picture.
    const bool is_tail = run.end == evidence.file.size() && padding > 0;
    const bool is_hole =
        could_be_data ? decoded >= sector_bytes && much_is_left : decoded >= telling_zeros;
    if (is_tail ? decoded >= surely_decoded_zeros : is_hole) {
      throw BadImage(IssueCode::zeroed, grouped(run.begin));
    }
    if (refines_details && decoded >= sector_bytes) {
      info.note(IssueCode::suspect,
                "a progressive scan holds a long run of zeros, as a lost sector leaves");
    }
    at += length;
  }
}

void judge_skipped(const JpegEvidence& evidence, Range skipped, ImageInfo& info) {
  const bool follows_coded_data = std::ranges::any_of(
      evidence.structure.scans,
      [&](const auto& scan) { return overlap(range_of(evidence, scan), skipped) > 0; });
  const Bytes bytes = bytes_of(evidence, skipped);
  // Cameras pad with zeros before the end marker. Without that marker, zeros may be a lost tail.
  if (!follows_coded_data || (all_zero(bytes) && evidence.structure.has_end_marker)) {
    info.note(IssueCode::stray_bytes);
  } else {
    info.note(IssueCode::suspect,
              counted(bytes.size(), "byte") +
                  " are left over after its picture data, which is either padding "
                  "or the trace of damage earlier on");
  }
}

}  // namespace

void judge_decoded(const JpegEvidence& evidence, ImageInfo& info) {
  const jpeg::Structure& structure = evidence.structure;
  for (const jpeg::Scan& scan : structure.scans) judge_zeros(evidence, scan, info);

  if (evidence.warnings.file_ended) {
    // Arithmetic coding never runs short: its decoder makes up the rest in silence.
    if (!structure.is_complete || structure.arithmetic) throw BadImage(IssueCode::truncated);
    info.note(IssueCode::missing_end_marker);
  } else if (!structure.is_complete) {
    // An encoder may leave out the last scans, but then it leaves nothing of them behind.
    if (structure.coding == jpeg::Coding::sequential || !evidence.warnings.skipped.empty())
      throw BadImage(IssueCode::truncated);
    info.note(IssueCode::suspect, "its last progressive scans are absent, by design or by loss");
  }
  for (const Range skipped : evidence.warnings.skipped) judge_skipped(evidence, skipped, info);
  if (!evidence.warnings.odd_header.empty())
    info.note(IssueCode::odd_header, evidence.warnings.odd_header);
}

std::optional<std::size_t> find_hole(const JpegEvidence& evidence) {
  for (const jpeg::Scan& scan : evidence.structure.scans) {
    std::size_t at = 0;
    if (!jpeg::zeros_could_be_data(evidence.structure, scan) &&
        find_zero_run(scan.data, at, telling_zeros) > 0) {
      return range_of(evidence, scan).begin + at;
    }
  }
  return std::nullopt;
}

BadImage explain_failure(const JpegEvidence& evidence, const BadImage& failure) {
  if (const auto hole = find_hole(evidence)) return BadImage(IssueCode::zeroed, grouped(*hole));
  const bool ran_out = evidence.warnings.data_ran_short || evidence.warnings.file_ended;
  return ran_out ? BadImage(IssueCode::truncated) : failure;
}

}  // namespace shard::image
