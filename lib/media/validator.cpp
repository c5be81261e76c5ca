// The table of validators, with one row for each MediaKind.
#include "media/validator.h"

namespace shard {
namespace {

/// The references have no default, so a row that leaves out a piece does not compile.
struct ValidatorRow {
  std::uint64_t max_file_bytes;
  Issue (&oversized_file)();
  MediaResult (&validate)(MediaValidator&, std::string_view content, std::string_view field,
                          const Location& where, bool may_rewrite);
};

MediaResult validate_image(MediaValidator& validator, std::string_view content,
                           std::string_view field, const Location& where, bool may_rewrite) {
  return validator.images.process(content, field, where, may_rewrite);
}

/// In the order of MediaKind.
constexpr std::array validator_rows{
    ValidatorRow{image::max_file_bytes, image::oversized_file, validate_image},
};
static_assert(validator_rows.size() == static_cast<std::size_t>(MediaKind::none),
              "every MediaKind needs a row");

const ValidatorRow& row_for(std::string_view field) {
  return validator_rows.at(static_cast<std::size_t>(media_kind(field)));
}

}  // namespace

bool MediaValidator::can_load(std::string_view field, std::uint64_t size) {
  return size <= row_for(field).max_file_bytes;
}

std::optional<Issue> MediaValidator::check_size(std::string_view field, std::uint64_t size) {
  if (size == 0) return Issue{IssueCode::empty_file};
  return can_load(field, size) ? std::nullopt : std::optional(row_for(field).oversized_file());
}

MediaResult MediaValidator::validate(std::string_view field, std::uint64_t size,
                                     std::string_view content, const Location& where,
                                     bool may_rewrite) {
  if (const std::optional<Issue> issue = check_size(field, size)) return {.issues = {*issue}};
  return row_for(field).validate(*this, content, field, where, may_rewrite);
}

}  // namespace shard
