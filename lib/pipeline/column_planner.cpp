// Finds the image fields that share a column, and checks --raw and --memory against the samples.
#include "pipeline/column_planner.h"

#include <algorithm>
#include <map>

#include "base/memory/budget.h"
#include "base/message.h"
#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/row/row.h"
#include "parquet/component.h"

namespace shard {

ColumnPlanner::ColumnPlanner(const SourceContext& context, const TargetOptions& target,
                             bool has_columns)
    : context_(context), target_(target) {
  // TFRecord has no schema to keep, so files that never were one column stay features of their own.
  const ColumnRule rule = traits_of(target.format).columns;
  shares_columns_ = rule == ColumnRule::per_sample ? has_columns : rule != ColumnRule::none;
}

void ColumnPlanner::add(const PlannedSample& sample) {
  if (!shares_columns_) return;
  images_.clear();
  std::uint64_t bytes = 0;
  for (const PlannedMember& member : sample.members) {
    bytes += member.size;
    const std::string_view column = row::shared_column_for(member.field);
    if (!column.empty()) images_.push_back(column);
  }
  std::ranges::sort(images_);
  for (std::size_t i = 1; i < images_.size(); ++i) {
    if (images_[i] == images_[i - 1]) crowded_.emplace(images_[i]);
  }
  if (bytes <= largest_bytes_ || bytes > row::max_record_bytes) return;  // the writer refuses those
  largest_bytes_ = bytes;
  largest_key_ = sample.key;
}

ColumnPlan ColumnPlanner::finish(std::span<const std::string> fields, const Manifest* base) {
  if (ShardType{target_.format}.is_parquet() && largest_bytes_ > parquet::large_row_bytes &&
      parquet::writing_bytes(largest_bytes_) > context_.job.memory_bytes()) {
    throw_out_of_budget(parquet::writing_bytes(largest_bytes_), {.key = largest_key_});
  }
  ColumnPlan plan{.largest_sample_bytes = largest_bytes_};
  if (base != nullptr) {
    plan.shared = base->texts(row::shared_columns_option);
    return plan;
  }

  for (const std::string& field : target_.raw) {
    if (ShardType{target_.format}.is_tar() || is_one_of(ascii_lower(field), fields)) continue;
    context_.findings.add(Severity::note, "unused_option", {},
                          message("<raw {}> has no effect, since no sample has that field; there "
                                  "are {}",
                                  field, listed({fields.begin(), fields.end()}, 20))
                              .text);
  }
  if (!shares_columns_) return plan;
  std::map<std::string, std::size_t> formats;
  for (const std::string& field : fields) ++formats[std::string(row::shared_column_for(field))];
  for (const auto& [column, count] : formats) {
    // The manifest lists the names as lines, and Parquet's `label` is the field `cls`.
    const bool is_free = !column.empty() && column != row::key_column && column != "label" &&
                         column.find('\n') == std::string::npos && !is_one_of(column, fields) &&
                         !is_one_of(column + std::string(row::field_column_suffix), fields);
    if (count > 1 && is_free && !crowded_.contains(column)) plan.shared.push_back(column);
  }
  return plan;
}

}  // namespace shard
