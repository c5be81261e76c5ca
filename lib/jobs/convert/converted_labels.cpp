// Takes class names from the inputs or from --classes, and holds the labels against them.
#include "jobs/convert/converted_labels.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"
#include "source/table/table.h"

namespace shard {

ConvertedLabels::ConvertedLabels(const SourceContext& context, const PackOptions& options,
                                 const ShardSet& set, const FieldSelection& fields)
    : findings_(context.findings),
      set_(set),
      fields_(fields),
      classes_file_(options.classes_file),
      field_(fields.label_source()),
      merged_(set, field_.value_or(""), context.findings),
      names_(merged_.names()) {
  if (classes_file_.empty() || !field_) return;
  if (!names_.empty()) {
    throw_usage_error(classes_file_,
                      message("the inputs name their classes already; leave out <classes>"));
  }
  names_ = table::read_class_file(classes_file_, context.text(""));
}

bool ConvertedLabels::must_read(std::size_t shard) const {
  return merged_.renumbers(shard) || !classes_file_.empty();
}

void ConvertedLabels::apply(std::size_t shard, PlannedSample& sample) {
  if (names_.empty()) return;
  const auto label = std::ranges::find(sample.members, field_, &PlannedMember::field);
  if (label == sample.members.end()) return;
  if (merged_.renumbers(shard)) {
    label->content = merged_.renumbered(shard, sample.key, label->content);
    label->size = label->content.size();
    label->range = {ContainerRange::in_plan};
  }
  const std::optional<std::uint64_t> number = parse_label(label->content);
  if (!number) return;
  const std::scoped_lock lock(mutex_);
  has_zero_ = has_zero_ || *number == 0;
  highest_ = std::max(highest_, *number);
  if (*number < names_.size()) return;
  const std::pair example(shard, sample.key);
  if (unnamed_++ == 0 || example < first_unnamed_) first_unnamed_ = example;
}

void ConvertedLabels::report() const {
  if (unnamed_ > 0) {
    const bool counts_from_one = !has_zero_ && highest_ == names_.size();
    findings_.add(
        Severity::warning, "label_out_of_range",
        set_.shards[first_unnamed_.first].at({}, first_unnamed_.second),
        fmt::format("the labels of {} have no name, since {} names only 0 to {}; {}",
                    counted(unnamed_, "sample"),
                    classes_file_.empty() ? "the list of classes" : classes_file_.native(),
                    names_.size() - 1,
                    counts_from_one ? "they seem to count from 1, which puts every name one off. "
                                      "Begin the list with a name for 0, such as background"
                                    : fmt::format("give a list of {} names", highest_ + 1)));
  }
  for (const auto& [field, where] : merged_.other_fields()) {
    if (!fields_.is_kept(field)) continue;
    findings_.add(
        Severity::warning, "dropped_class_names", where,
        fmt::format(
            "the numbers in the field {} lose their names, since a dataset keeps only those "
            "of cls; {}--drop {}",
            field,
            field.ends_with(".cls") ? fmt::format("pass --rename {}=cls, or ", field)
                                    : "keep them elsewhere, or pass ",
            field));
  }
}

}  // namespace shard
