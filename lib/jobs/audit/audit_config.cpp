// Resolves the audit options, and refuses contradictory or destructive ones.
#include "jobs/audit/audit_config.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/message.h"
#include "jobs/audit/review/verdicts.h"
#include "source/table/table.h"

namespace shard::audit {
namespace {

void validate(const AuditConfig& config, const CheckOptions& options) {
  const bool compares = config.duplicates != Duplicates::none;
  require_usage(!options.quick || (!options.images && !options.media && options.readers.empty() &&
                                   !config.is_audit()),
                "<quick> does not read the samples, so it cannot be combined with <images>, "
                "<media>, <reader>, "
                "<sample> or an audit option");
  require_usage(!compares || (config.sample == 0 && options.part.count == 1),
                "the search for duplicates needs all samples. Run it without <sample> and <part>");
  require_usage(config.sample == 0 || (options.readers.empty() && options.part.count == 1),
                "<sample> cannot be combined with <reader> or <part>");
  require_usage(config.sample <= 1'000'000,
                "<sample> must be at most 1,000,000. Leave it out to check all samples");
  require_usage(config.near_bits <= 32, "<near_bits> must be from 0 to 32");
  require_usage(config.class_count != 0U && (!config.class_count || config.classes_file.empty()),
                "<classes> must be either a number above 0 or a file of class names");
  require_usage(config.by.size() <= 8, "<by> accepts at most 8 fields");
  require_usage(config.confidence >= 0.5 && config.confidence < 1,
                "<confidence> must be at least 50% and below 100%");
  require_usage(config.margin > 0 && config.margin < 0.5,
                "<margin> must be above 0% and below 50%");
}

/// An output list may replace the list of an earlier run, but never the user's data.
void require_writable(const Path& list, const CheckOptions& options) {
  if (list.empty()) return;
  const FileType type = file_type(list);
  const AuditOptions& audit = options.audit;
  std::vector<std::string> inputs = options.inputs;
  inputs.insert(inputs.end(), audit.against.begin(), audit.against.end());
  inputs.insert(inputs.end(), {audit.classes_file, audit.verdicts_file});
  const auto contains_list = [&](const std::string& input) {
    return !input.empty() && contains(real_path(input), real_path(list));
  };
  if (type != FileType::missing &&
      (type != FileType::file || std::ranges::any_of(inputs, contains_list))) {
    throw_usage_error(list,
                      "cannot write the list here, because this path is part of the input or is "
                      "not a regular file. Choose another path");
  }
  if (access(folder_of(list).c_str(), W_OK) != 0) throw io_error(list, "write the list", errno);
}

}  // namespace

AuditConfig::AuditConfig(const CheckOptions& options)
    : AuditOptions(options.audit), validates(options.images), max_pixels(options.max_pixels) {
  if (duplicates == Duplicates::none && (!against.empty() || !duplicate_keys_file.empty()))
    duplicates = Duplicates::exact;
  if (by.empty() && (!seconds_field.empty() || !verdicts_file.empty() || !review_keys_file.empty()))
    by = {""};
  annotations = annotations || !by.empty() || class_count || !classes_file.empty();
  validates = validates || decodes();
  validates_media = validates || options.media;
  validate(*this, options);
  for (std::string& input : against) input = without_secrets(input);
  classes_file = accept_path(classes_file);
  for (const Path& path : {duplicate_keys_file, verdicts_file, review_keys_file})
    require_local_path(path);
  require_writable(duplicate_keys_file, options);
  require_writable(review_keys_file, options);
  // An earlier list of keys cannot be distinguished from any other text file.
  if (std::error_code absent;
      std::filesystem::file_size(duplicate_keys_file, absent) > 0 && !absent)
    throw_usage_error(duplicate_keys_file,
                      "this file already exists, and the list of duplicates will not overwrite it. "
                      "Delete the file or choose another path");
  require_usage(review_keys_file.empty() || review_keys_file != duplicate_keys_file,
                "<duplicate_keys> and <review_keys> must be different files");
  if (!review_keys_file.empty()) require_no_verdicts_in(review_keys_file);
}

void AuditConfig::learn_classes(Job& job, std::vector<std::string> recorded, FindingLog& findings) {
  if (class_count) return;
  class_names = classes_file.empty()
                    ? std::move(recorded)
                    : table::read_class_file(classes_file, {job, temporary_folder(), findings});
  if (!class_names.empty()) class_count = class_names.size();
}

void AuditConfig::note_unused_options(bool is_quick, bool has_loose_files,
                                      FindingLog& findings) const {
  const AuditOptions usual;
  const auto note = [&](bool is_unused, std::string_view option, std::string_view when) {
    if (!is_unused) return;
    findings.add(Severity::note, "unused_option", {},
                 fmt::format("{} has no effect {}", option, when));
  };
  note(near_bits != usual.near_bits && duplicates != Duplicates::near, "--near-bits",
       "without --duplicates near");
  note(max_imbalance != usual.max_imbalance && !annotations, "--max-imbalance",
       "without --annotations");
  note(margin != usual.margin && by.empty(), "--margin", "without --review-keys or --by");
  note(confidence != usual.confidence && by.empty() && sample == 0, "--confidence",
       "without --sample or --by");
  note(seed != usual.seed && review_keys_file.empty() && sample == 0, "--seed",
       "without --sample or --review-keys");
  note(max_pixels != default_max_pixels &&
           (is_quick || (!validates && !has_loose_files && !reads_labels())),
       "--max-pixels", is_quick ? "with --quick" : "on shards without --images");
}

}  // namespace shard::audit
