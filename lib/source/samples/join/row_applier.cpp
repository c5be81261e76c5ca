// Merges a sample's repeated rows, resolves its label, and adds the rows' members.
#include "source/samples/join/row_applier.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/message.h"
#include "dataset/split_names.h"
#include "formats/common/text.h"

namespace shard {

bool RowApplier::apply(Candidate& candidate, std::span<JoinedRow* const> rows,
                       std::span<JoinedRow* const> selectors) {
  JoinedRow& row = *rows[0];
  if (!merge_repeats(candidate, rows) || (options_.follows_splits && !set_split(candidate, row)) ||
      (row.content.label && !label(candidate, row))) {
    return false;
  }
  if (options_.on_match) options_.on_match(candidate, row);
  if (options_.audits_splits) {
    for (const JoinedRow* each : rows) splits_.add(candidate.split, *each, !selectors.empty());
    for (const JoinedRow* each : selectors) splits_.add(candidate.split, *each, false);
  }
  for (auto& [field, content] : row.content.members) {
    const PlannedMember* rival = candidate.sample.find(field);
    if (rival == nullptr) {
      candidate.sample.add_generated(field, std::move(content));
      continue;
    }
    throw make_error(
        ErrorKind::data,
        context_.locate(rival->is_generated() ? candidate.sample.first_file() : *rival),
        message("this file collides with {}: both would be the field {} of the sample {}. Store "
                "the table's columns in another field, for example with <column '*=meta.json'>, or "
                "leave such files out with <exclude>",
                row.location(), field, candidate.stem));
  }
  return true;
}

bool RowApplier::apply_nothing(const Candidate& candidate) {
  return !options_.follows_splits ||
         skip_sample(candidate, "no_split",
                     message("<split_column> needs a table, but there is none in this sample's "
                             "folder or in a folder above it"));
}

bool RowApplier::set_split(Candidate& candidate, const JoinedRow& row) {
  const std::string& split = row.content.split;
  if (split.empty()) {
    return skip_sample(candidate, "no_split",
                       fmt::format("the split is empty in {}", row.location()));
  }
  if (!is_valid_split(split)) {
    throw_usage_error(
        row.origin->name,
        message("{} {} has '{}' for <split_column>, which is not a valid split name. Use at most "
                "64 letters, digits, '-' and '_', or leave the cell empty to skip the sample",
                row.origin->unit, row.number, clipped(split, 80)));
  }
  labeler_.assign_split(candidate, split);
  return true;
}

/// Merges the rows into the first one. Returns false if the sample has been skipped.
bool RowApplier::merge_repeats(Candidate& candidate, std::span<JoinedRow* const> rows) {
  const RepeatedRows mode = options_.repeated_rows;
  table::RowContent& first = rows[0]->content;
  const auto differs = [&](const JoinedRow* row) {
    const table::RowContent& other = row->content;
    if (options_.follows_splits && other.split != first.split) return true;
    if (mode != RepeatedRows::all)
      return other.label != first.label || other.members != first.members;
    const auto field_of = &std::pair<std::string, std::string>::first;
    return other.label != first.label ||
           !std::ranges::equal(other.members, first.members, {}, field_of, field_of);
  };
  const std::span repeats = rows.subspan(1);
  if (const auto rival = std::ranges::find_if(repeats, differs);
      rival != repeats.end() && mode != RepeatedRows::first) {
    return skip_sample(
        candidate, "repeated_row",
        message("{} and {} both refer to this sample, but the rows differ. Remove one row, or pass "
                "<repeated_rows first> to keep the first",
                rows[0]->location(), (*rival)->location()) +
            (mode == RepeatedRows::all ||
                     (options_.follows_splits && (*rival)->content.split != first.split)
                 ? Message()
                 : message(" or <repeated_rows all> to keep all rows")));
  }
  if (mode != RepeatedRows::all) {
    for (const JoinedRow* repeat : repeats) {
      context_.findings.add(
          Severity::warning, "repeated_row", {.path = repeat->content.path},
          fmt::format("{} was ignored, because {} already refers to the same sample",
                      repeat->location(), rows[0]->location()));
    }
    return true;
  }
  for (std::size_t i = 0; i < first.members.size(); ++i) {
    auto& [field, content] = first.members[i];
    const bool is_json = extension_of(field) == "json";
    for (const JoinedRow* repeat : repeats)
      content.append(1, is_json ? ',' : '\n').append(repeat->content.members[i].second);
    if (is_json) content = '[' + content + ']';
  }
  return true;
}

bool RowApplier::label(Candidate& candidate, const JoinedRow& row) {
  const std::string& label = *row.content.label;
  if (label.empty())
    return skip_sample(candidate, "no_label",
                       fmt::format("the label is empty in {}", row.location()));
  if (candidate.class_id || candidate.sample.find(label_field) != nullptr) {
    throw Error(ErrorKind::data, context_.locate(candidate.sample.first_file()),
                fmt::format("this sample gets one label from its folder or from a file, and "
                            "another from {}. Use only one source of labels",
                            row.location()));
  }
  const std::optional<std::string_view> number = as_integer(label);
  if (number && !classes_.is_given()) {
    candidate.sample.add_generated(label_field, std::string(*number));
    return true;
  }
  candidate.class_id = number && labels_.are_numbers_of(classes_)
                           ? classes_.at(parse_unsigned(*number).value_or(UINT64_MAX))
                           : classes_.find(to_nfc(label));
  return candidate.class_id ||
         skip_sample(
             candidate, "unknown_class",
             message("the label '{}' in {} is not listed in <classes>", label, row.location()));
}

bool RowApplier::skip_sample(const Candidate& candidate, const char* reason, const Message& why) {
  context_.skips.add_fault(candidate.sample.skipped({.reason = reason, .message = why}));
  return false;
}

}  // namespace shard
