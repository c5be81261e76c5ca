// Checks an expression against a dataset's fields, and runs it over the shards in parallel.
#include "query/query.h"

#include "base/message.h"
#include "base/wording.h"
#include "query/indexed_samples.h"
#include "query/query_columns.h"

namespace shard {

Query::Query(std::string expression) try : expression_(std::move(expression)) {
  require_usage(expression_.size() <= max_bytes,
                "<where> is longer than 1 MiB. To name many samples, put their keys in a file");
  require_usage(expression_.find('\0') == std::string::npos &&
                    expression_.find_first_not_of(" \t\r\n") != std::string::npos,
                "<where> must be an SQL expression, such as \"class = 'cat'\"");
  const SqlEvaluator evaluator(expression_);
  columns_ = evaluator.columns();
  typed_ = evaluator.expression();
  lookups_ = evaluator.lookups();
  unknown_names_.insert(typed_.compared_names.begin(), typed_.compared_names.end());
} catch (const FormatError& error) {
  throw_usage_error("", message("<where> is not valid: {}", error.what()));
}

bool Query::may_read(std::string_view field) const {
  return is_one_of(field, typed_.fields) ||
         std::ranges::any_of(query_columns(), [&](const QueryColumn& column) {
           return column.reads != nullptr && columns_.contains(column.name) && column.reads(field);
         });
}

void Query::require_fields(const std::vector<std::string>& fields, const Path& dataset) const {
  const auto refuse = [&](std::string_view name) {
    throw_usage_error(dataset, message("<where> names {}, which no sample has. The fields are: {}. "
                                       "To read one of them as text, write field('NAME')",
                                       name, listed(fields, 20)));
  };
  for (const QueryColumn& column : query_columns()) {
    if (column.reads != nullptr && columns_.contains(column.name) &&
        std::ranges::none_of(fields, column.reads)) {
      refuse(column.name);
    }
  }
  for (const std::string& field : typed_.fields) {
    if (!is_one_of(field, fields)) refuse(field);
  }
}

void Query::report(FindingLog& findings) const {
  const std::scoped_lock lock(mutex_);
  if (nulls_ > 0 && nulls_ == tested_) {
    throw make_error(
        ErrorKind::usage, first_null_.second,
        message("<where> is NULL for every sample, such as this one, because a value "
                "that it names is missing. Check the spelling and the case of the JSON keys. "
                "`shardpack get` shows a sample's fields"));
  }
  for (const auto& [column, name] : unknown_names_) {
    findings.add(Severity::warning, "unknown_name", {},
                 fmt::format("the expression names the {0} '{1}', but there is no such {0} among "
                             "these samples. Check its spelling and its case",
                             column, name));
  }
  for (std::size_t i = 0; i < lookups_.size(); ++i) {
    if (lookups_[i] != SqlEvaluator::LookupResult::only_null) continue;
    findings.add(Severity::warning, "unknown_name", {},
                 fmt::format("{} is NULL for every sample for which it was needed. Check the "
                             "spelling and the case of the JSON key",
                             typed_.json_lookups[i]));
  }
  if (nulls_ == 0) return;
  findings.add(Severity::warning, "null_condition", first_null_.second,
               fmt::format("the expression is NULL for {} (this is the first), because a value "
                           "that it names is missing. Such samples are not selected. To decide "
                           "about them, use `is null`, `is not null` or coalesce()",
                           counted(nulls_, "sample")));
}

void Query::note_names_of(const SampleView& sample) {
  const std::scoped_lock lock(mutex_);
  unknown_names_.erase({"split", std::string(sample.split())});
  for (const std::string& name : sample.classes()) {
    if (!unknown_names_.empty()) unknown_names_.erase({"class", name});
  }
}

bool Query::ShardFilter::matches(SampleView& sample) {
  if (tested_++ == 0) query_.note_names_of(sample);
  const std::optional<bool> result = evaluator_.evaluate(sample);
  if (!result && nulls_++ == 0) first_null_ = sample.where();
  return result.value_or(false);
}

void Query::ShardFilter::finish() const {
  const std::scoped_lock lock(query_.mutex_);
  query_.tested_ += tested_;
  query_.nulls_ += nulls_;
  std::ranges::transform(query_.lookups_, evaluator_.lookups(), query_.lookups_.begin(),
                         [](auto one, auto other) { return std::max(one, other); });
  if (nulls_ > 0 && shard_ < query_.first_null_.first) query_.first_null_ = {shard_, first_null_};
}

std::shared_ptr<const Catalog> select_samples(Job& job, const Catalog& catalog,
                                              const std::string& expression, FindingLog& findings) {
  Query query(expression);
  query.require_fields(catalog.manifest().fields, catalog.folder());
  std::vector<SampleSubset> subsets(catalog.manifest().shards.size());
  for_each_shard(job, "selecting", catalog, [&](IndexedSamples& samples) {
    Query::ShardFilter filter(query, samples.shard());
    SampleSubset subset;  // not in `subsets`, whose neighbours share a cache line
    while (samples.next()) {
      job.checkpoint();
      if (filter.matches(samples)) subset.add(samples.number());
    }
    filter.finish();
    subsets[samples.shard()] = std::move(subset);
  });
  query.report(findings);
  return std::make_shared<const Catalog>(catalog, std::move(subsets));
}

std::shared_ptr<const Catalog> open_selection(Job& job, const Path& dataset,
                                              const std::string& expression, FindingLog& findings) {
  auto whole = std::make_shared<const Catalog>(dataset);
  return expression.empty() ? whole : select_samples(job, *whole, expression, findings);
}

Error nothing_selected(const Path& dataset) {
  return make_error(ErrorKind::usage, {.path = dataset},
                    message("<where> is true for no sample. Check the expression. `shardpack info "
                            "--stats` shows the splits, classes and sizes"));
}

}  // namespace shard
