// The table of validators, with one row for each MediaKind.
#include "media/validator.h"

#include <algorithm>
#include <array>

namespace shard {
namespace {

constexpr std::uint64_t max_loaded_recording_bytes = 1 << 20;
/// What find_failed_download() needs.
constexpr std::size_t recording_head_bytes = 2048;

struct MediaFile {
  std::string_view field;
  std::uint64_t size;
  std::string_view content;
  const Location& where;
  bool may_rewrite;
};

/// The reference has no default, so a row that leaves it out does not compile.
struct ValidatorRow {
  std::uint64_t max_loaded_bytes;
  /// The error for a larger file. Null if such a file is validated in pieces.
  Issue (*oversized_file)();
  MediaResult (&validate)(MediaValidator&, const MediaFile&);
};

MediaResult validate_image(MediaValidator& validator, const MediaFile& file) {
  return validator.images.process(file.content, file.field, file.where, file.may_rewrite);
}

MediaResult validate_recording(MediaValidator& /*validator*/, const MediaFile& file) {
  RecordingValidator validator(file.field, file.size);
  validator.feed(file.content);
  return validator.result();
}

/// In the order of MediaKind.
constexpr std::array validator_rows{
    ValidatorRow{image::max_file_bytes, image::oversized_file, validate_image},
    ValidatorRow{max_loaded_recording_bytes, nullptr, validate_recording},
    ValidatorRow{max_loaded_recording_bytes, nullptr, validate_recording},
};
static_assert(validator_rows.size() == static_cast<std::size_t>(MediaKind::none),
              "every MediaKind needs a row");

const ValidatorRow& row_for(std::string_view field) {
  return validator_rows.at(static_cast<std::size_t>(media_kind(field)));
}

}  // namespace

RecordingValidator::RecordingValidator(std::string_view field, std::uint64_t size)
    : checker_(size),
      must_be_known_(!is_one_of(extension_of(field),
                                std::array{"aac", "amr", "mpg", "mpeg", "flv", "wma", "wmv"})) {}

void RecordingValidator::feed(std::string_view piece) {
  head_ += piece.substr(0, recording_head_bytes - head_.size());
  checker_.feed(piece);
}

MediaResult RecordingValidator::result() const {
  using recording::Condition;
  const auto& [condition, detail, info] = checker_.verdict();
  if (condition == Condition::whole) return {.media = info};
  if (const std::optional<IssueCode> code = find_failed_download(head_))
    return {.issues = {{*code}}};
  if (condition == Condition::unknown && !must_be_known_)
    return {.issues = {{IssueCode::media_unchecked, "its format is unknown"}}};
  // In the order of Condition, after `whole`.
  constexpr std::array codes{IssueCode::media_suspect,   IssueCode::media_empty,
                             IssueCode::media_unchecked, IssueCode::not_media,
                             IssueCode::media_truncated, IssueCode::media_corrupt};
  return {.issues = {{codes.at(static_cast<std::size_t>(condition) - 1), detail}}, .media = info};
}

bool MediaValidator::can_load(std::string_view field, std::uint64_t size) {
  return size <= row_for(field).max_loaded_bytes;
}

std::optional<Issue> MediaValidator::check_size(std::string_view field, std::uint64_t size) {
  if (size == 0) return Issue{IssueCode::empty_file};
  const ValidatorRow& row = row_for(field);
  if (size <= row.max_loaded_bytes || row.oversized_file == nullptr) return std::nullopt;
  return row.oversized_file();
}

MediaResult MediaValidator::validate(std::string_view field, std::uint64_t size,
                                     std::string_view content, const Location& where,
                                     bool may_rewrite) {
  if (const std::optional<Issue> issue = check_size(field, size)) return {.issues = {*issue}};
  return row_for(field).validate(*this, {field, size, content, where, may_rewrite});
}

}  // namespace shard
