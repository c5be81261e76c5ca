// Finds labels of mixed kinds, and numbers that count from another start than the classes do.
#include "source/samples/join/label_survey.h"

#include <fmt/format.h>

#include "base/message.h"
#include "formats/common/text.h"

namespace shard {

void LabelSurvey::add(const RowOrigin& origin, std::uint64_t number, const std::string& label) {
  if (label.empty()) return;
  const auto example = [&](std::uint64_t value = 0) {
    return LabelExample{origin.name,
                        fmt::format("'{}' in {}", label, JoinedRow{&origin, number}.location()),
                        value};
  };
  const std::optional<std::string_view> integer = as_integer(label);
  if (!integer) {
    if (name_.table.empty()) name_ = example();
    if (several_numbers_.table.empty() && label.find_first_of(" \t") != std::string::npos &&
        label.find_first_not_of("0123456789-. \t") == std::string::npos) {
      several_numbers_ = example();
    }
  } else if (const auto value = parse_unsigned(*integer)) {
    if (lowest_.table.empty() || *value < lowest_.value) lowest_ = example(*value);
    if (highest_.table.empty() || *value > highest_.value) highest_ = example(*value);
  } else if (negative_.table.empty()) {
    negative_ = example();
  }
}

void LabelSurvey::check(ClassList& classes, FindingLog& findings) const {
  if (classes.is_given()) {
    if (are_numbers_of(classes)) check_range(classes, findings);
    return;
  }
  // One `NA` among numbers would turn them all into names, and renumber them in alphabetical order.
  const LabelExample& numeric = lowest_.table.empty() ? negative_ : lowest_;
  if (!numeric.table.empty() && !name_.table.empty()) {
    throw make_error(ErrorKind::data, {},
                     message("the labels are partly numbers, as {}, and partly names, as {}; leave "
                             "missing labels empty, or list the classes with <classes>",
                             numeric.text, name_.text));
  }
  if (several_numbers_.table.empty()) return;
  findings.add(
      Severity::warning, "several_labels", {.path = several_numbers_.table},
      fmt::format("the label {} is several numbers, yet became the name of one class; "
                  "store that column as txt, or pass --separator space with --column 2=cls",
                  several_numbers_.text));
}

void LabelSurvey::check_range(ClassList& classes, FindingLog& findings) const {
  const std::uint64_t first = classes.first_number();
  const std::uint64_t last = classes.last_number();
  const auto warn = [&](const LabelExample& label, std::string_view outcome) {
    findings.add(Severity::warning, "unlisted_label", {.path = label.table},
                 fmt::format("the classes have the numbers {} to {}, but there is the label {}; {}",
                             first, last, label.text, outcome));
  };
  const char* skipped = "such rows are skipped. Check that the labels are of this list";
  if (!negative_.table.empty()) warn(negative_, skipped);
  if (lowest_.table.empty()) return;

  if (first == 0 && lowest_.value > 0 && highest_.value == last + 1) {
    throw make_error(
        ErrorKind::data, {.path = highest_.table},
        message(
            "the labels seem to count from 1, up to {}, while the classes count from 0 to {}, "
            "so each would get the next one's name; give <classes> a list whose lines are numbered "
            "from 1, as in '1 cat'",
            highest_.text, last));
  }
  if (first > 0 && lowest_.value == 0 && highest_.value < classes.count() && !classes.is_open()) {
    warn(lowest_, "so labels were taken for positions in the list, from 0. If so, remove its ids");
    classes.ignore_ids();
  } else if (highest_.value > last || lowest_.value < first) {
    warn(highest_.value > last ? highest_ : lowest_, skipped);
  }
}

}  // namespace shard
