// Looks up the values of the --by fields in a sample's members and JSON.
#include "formats/common/text.h"
#include "formats/json/inspect.h"
#include "formats/table/csv.h"
#include "jobs/audit/sample_inspector.h"

namespace shard::audit {
namespace {

using FieldValues = std::vector<std::string>;

constexpr std::size_t max_value_bytes = 200;

/// `7` and `7.0` are one value, and so are a name's two Unicode forms.
std::string normalized_value(std::string_view value) {
  value = csv::trimmed(value.substr(0, value.find_last_not_of("\r\n") + 1));
  return to_nfc(clipped(as_integer(value).value_or(value), max_value_bytes));
}

void add_from_json(const MemberInput& member, FieldValues names, std::vector<FieldValues>& found) {
  for (std::string& name : names) {
    if (name.starts_with(member.field + '.')) name.erase(0, member.field.size() + 1);
  }
  std::vector<FieldValues> own = json::look_up(member.content.value(), names);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (found[i].empty() && !names[i].empty()) found[i] = std::move(own[i]);
  }
}

std::vector<FieldValues> find_values(const SampleInput& sample, const SampleRecord& record,
                                     const FieldValues& names) {
  std::vector<FieldValues> found(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (const MemberInput& member : sample.members) {
      if (member.content && names_member(names[i], member.field))
        found[i] = {std::string(*member.content)};
    }
    if (names[i] == "cls" && !record.classes.empty())
      found[i].assign(record.classes.begin(), record.classes.end());
  }
  for (const MemberInput& member : sample.members) {
    if (member.content && extension_of(member.field) == "json") add_from_json(member, names, found);
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (found[i].empty() && names[i] == "split") found[i] = {record.split};
  }
  return found;
}

std::optional<double> parse_seconds(const std::string& text) {
  const std::optional<double> seconds = parse_decimal(normalized_value(text));
  return seconds >= 0.0 ? seconds : std::nullopt;
}

/// A single value applies to all of a sample's annotations. Several values get times only if there
/// are equally many.
std::vector<AnnotationTask> pair_up(const FieldValues& values, const FieldValues& times) {
  const std::size_t count =
      values.size() > 1 ? values.size() : std::max<std::size_t>(times.size(), 1);
  std::vector<AnnotationTask> tasks(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (!values.empty()) tasks[i].value = normalized_value(values[std::min(i, values.size() - 1)]);
    if (times.size() == count) tasks[i].seconds = parse_seconds(times[i]);
  }
  return tasks;
}

}  // namespace

bool names_member(std::string_view name, std::string_view field) {
  return name == field || name == field.substr(0, field.rfind(".txt"));
}

std::vector<std::vector<AnnotationTask>> find_tasks(const AuditConfig& config,
                                                    const SampleInput& sample,
                                                    const SampleRecord& record) {
  FieldValues names = config.by;
  names.push_back(config.seconds_field.empty() ? "lead_time" : config.seconds_field);
  const std::vector<FieldValues> found = find_values(sample, record, names);
  std::vector<std::vector<AnnotationTask>> tasks;
  tasks.reserve(config.by.size());
  for (std::size_t i = 0; i < config.by.size(); ++i)
    tasks.push_back(pair_up(found[i], found.back()));
  return tasks;
}

}  // namespace shard::audit
