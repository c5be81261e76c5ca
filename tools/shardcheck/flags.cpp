// Declares shardcheck's flags, with their help texts, in the order of --help.
#include "shardcheck/flags.h"

#include "common/quantities.h"
#include "common/tool.h"
#include "formats/common/text.h"

namespace shard::cli {
namespace {

std::string not_empty(const std::string& text) {
  if (text.empty()) throw std::invalid_argument("a name");
  return text;
}

void add_readers(std::string_view names, std::vector<Reader>& readers) {
  constexpr std::array words{"webdataset", "hf", "dali", "wids"};  // in the order of Reader
  for (const std::string& name : parse_list(ascii_lower(names))) {
    if (name != "all" && !is_one_of(name, words))
      throw std::invalid_argument("some of webdataset,hf,dali,wids, or all");
    for (std::size_t number = 0; number < words.size(); ++number) {
      if (name == "all" || name == words.at(number)) readers.push_back(static_cast<Reader>(number));
    }
  }
}

void add_duplicate_flags(Command& command, AuditOptions& options) {
  command.group("Duplicates and leakage");
  command.choice("--duplicates", options.duplicates,
                 {{"exact", Duplicates::exact}, {"near", Duplicates::near}},
                 "near: also re-encoded, resized and mirrored pictures");
  command.repeated(
      "--against", "DS",
      [&](const std::string& text) { options.against.push_back(not_empty(text)); },
      "Also find copies of what this other data has");
  command.value("--duplicate-keys", "FILE", options.duplicate_keys_file, not_empty,
                "List the copies, for `shardpack remove --keys`");
  command.value("--near-bits", "N", options.near_bits, count_parser<unsigned>(0, 32),
                "How many of 128 bits may differ (default: 16)");
}

void add_quality_flags(Command& command, AuditOptions& options) {
  command.group("Pictures and labels");
  command.flag("--quality", options.quality, "Note blurry, dark and blank pictures");
  const auto threshold = [&](const char* name, double& least, const char* help) {
    const auto take = [&](const std::string& text) {
      least = parse_share(text);
      options.quality = true;
    };
    command.option(name, "0..1", take, help);
  };
  PictureScores& least = options.min_scores;
  threshold("--min-sharpness", least.sharpness, "Below it a picture is blurry (default: 0.35)");
  threshold("--min-brightness", least.brightness, "Below it, dark (default: 0.15)");
  threshold("--min-contrast", least.contrast, "Below it, blank (default: 0.01)");
  command.flag("--annotations", options.annotations, "Check classes, captions, JSON and boxes");
  const auto take_classes = [&](const std::string& text) {
    options.class_count = parse_unsigned(text);
    options.classes_file = options.class_count ? "" : not_empty(text);
  };
  command.option("--classes", "N|FILE", take_classes,
                 "Their count or names (default: the manifest's)");
  command.value("--max-imbalance", "RATIO", options.max_imbalance, parse_ratio,
                "Of the largest class to the smallest (default: 10)");
}

void add_group_flags(Command& command, AuditOptions& options) {
  command.group("Groups and reviews");
  const auto take_fields = [&](const std::string& text) {
    for (const std::string& field : parse_list(text)) options.by.push_back(not_empty(field));
  };
  command.repeated("--by", "FIELD", take_fields,
                   "Break results down by a JSON key, a member, cls or split");
  command.value("--seconds-field", "FIELD", options.seconds_field, not_empty,
                "The time spent on a task (default: lead_time)");
  command.value("--verdicts", "FILE", options.verdicts_file, not_empty,
                "A table of key and verdict: ok or error");
  command.value("--review-keys", "FILE.csv", options.review_keys_file, not_empty,
                "List samples to review in each group");
  command.value("--margin", "P%", options.margin, parse_share,
                "To which a review is to fix the error rate (default: 5%)");

  command.group("Sampling");
  command.value("--sample", "N", options.sample, count_parser(1),
                "Check only N random samples, and estimate the fault rate");
  command.value("--confidence", "P%", options.confidence, parse_share,
                "Of all intervals (default: 95%)");
  command.value("--seed", "N", options.seed, count_parser(),
                "For --sample and --review-keys (default: 0)");
}

}  // namespace

void add_check_flags(Command& command, CheckOptions& options) {
  command.arguments("DS|SHARDS|FOLDER", options.inputs,
                    "A dataset, shards of any format (paths, globs, braces), or loose files");
  command.flag("--quick", options.quick, "Compare sizes and counts only");
  command.flag("--images", options.images, "Also validate the images in shards");
  command.repeated(
      "--reader", "NAMES", [&](const std::string& names) { add_readers(names, options.readers); },
      "Tell where these would lose data: webdataset,hf,dali,wids");
  command.value("--part", "I/N", options.part, parse_part,
                "Take every Nth shard, from number I (0 to N-1)");
  add_max_pixels(command, options.max_pixels);
}

void add_audit_flags(Command& command, AuditOptions& options) {
  add_duplicate_flags(command, options);
  add_quality_flags(command, options);
  add_group_flags(command, options);
}

}  // namespace shard::cli
