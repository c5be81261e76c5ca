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
      throw std::invalid_argument(
          "a comma-separated list of webdataset, hf, dali and wids, or 'all'");
    for (std::size_t number = 0; number < words.size(); ++number) {
      if (name == "all" || name == words.at(number)) readers.push_back(static_cast<Reader>(number));
    }
  }
}

void add_duplicate_flags(Command& command, AuditOptions& options) {
  command.group("Duplicates and leakage");
  command.choice(
      "--duplicates", options.duplicates,
      {{"exact", Duplicates::exact}, {"near", Duplicates::near}},
      "Find duplicate samples. 'near' also finds re-encoded, resized and mirrored images");
  command.repeated(
      "--against", "DS",
      [&](const std::string& text) { options.against.push_back(not_empty(text)); },
      "Find samples that also occur in this other dataset or folder");
  command.value("--duplicate-keys", "FILE", options.duplicate_keys_file, not_empty,
                "Write the duplicates' keys to FILE, for `shardpack remove --keys`");
  command.value(
      "--near-bits", "N", options.near_bits, count_parser<unsigned>(0, 32),
      "Number of hash bits, out of 128, in which near duplicates may differ (default: 16)");
}

void add_quality_flags(Command& command, AuditOptions& options) {
  command.group("Image quality and labels");
  command.flag("--quality", options.quality, "Report blurry, dark and blank images");
  const auto threshold = [&](const char* name, double& minimum, const char* help) {
    const auto take = [&](const std::string& text) {
      minimum = parse_share(text);
      options.quality = true;
    };
    command.option(name, "0..1", take, help);
  };
  PictureScores& minimum = options.min_scores;
  threshold("--min-sharpness", minimum.sharpness,
            "Report images below this sharpness as blurry (default: 0.35)");
  threshold("--min-brightness", minimum.brightness,
            "Report images below this brightness as dark (default: 0.15)");
  threshold("--min-contrast", minimum.contrast,
            "Report images below this contrast as blank (default: 0.01)");
  command.flag("--annotations", options.annotations,
               "Check class labels, captions, JSON and bounding boxes");
  const auto take_classes = [&](const std::string& text) {
    options.class_count = parse_unsigned(text);
    options.classes_file = options.class_count ? "" : not_empty(text);
  };
  command.option("--classes", "N|FILE", take_classes,
                 "Number of classes, or a file of class names (default: the dataset's own list)");
  command.value("--max-imbalance", "RATIO", options.max_imbalance, parse_ratio,
                "Warn if the largest class is over RATIO times the smallest (default: 10)");
}

void add_group_flags(Command& command, AuditOptions& options) {
  command.group("Groups and reviews");
  const auto take_fields = [&](const std::string& text) {
    for (const std::string& field : parse_list(text)) options.by.push_back(not_empty(field));
  };
  command.repeated(
      "--by", "FIELD", take_fields,
      "Show error rates for each value of a JSON key, a sample field, 'cls' or 'split'");
  command.value("--seconds-field", "FIELD", options.seconds_field, not_empty,
                "Field with the seconds spent on each labelling task (default: lead_time)");
  command.value(
      "--verdicts", "FILE", options.verdicts_file, not_empty,
      "Read review results from a table with the columns 'key' and 'verdict' (ok or error)");
  command.value("--review-keys", "FILE.csv", options.review_keys_file, not_empty,
                "Write a random list of samples to review from each group");
  command.value("--margin", "P%", options.margin, parse_share,
                "Margin of error that the review should reach for each group (default: 5%)");

  command.group("Sampling");
  command.value("--sample", "N", options.sample, count_parser(1),
                "Check only N random samples, and estimate the error rate");
  command.value("--confidence", "P%", options.confidence, parse_share,
                "Confidence level of the estimated error rates (default: 95%)");
  command.value("--seed", "N", options.seed, count_parser(),
                "Random seed for --sample and --review-keys (default: 0)");
}

}  // namespace

void add_check_flags(Command& command, CheckOptions& options) {
  command.arguments(
      "DS|SHARDS|FOLDER", options.inputs,
      "A dataset folder, shards in any format (paths, globs or brace ranges), or unpacked files");
  command.flag("--quick", options.quick,
               "Check only file sizes and sample counts, without reading the data");
  command.flag("--images", options.images,
               "Also validate the images, audio and video inside shards");
  command.flag("--media", options.media, "Also validate the audio and video inside shards");
  command.repeated(
      "--reader", "NAMES", [&](const std::string& names) { add_readers(names, options.readers); },
      "Report data that these loaders would lose or change: webdataset, hf, dali, wids or all");
  command.value("--part", "I/N", options.part, parse_part,
                "Check only part I of N (I from 0 to N-1): every Nth shard, starting at shard I");
  add_max_pixels(command, options.max_pixels);
}

void add_audit_flags(Command& command, AuditOptions& options) {
  add_duplicate_flags(command, options);
  add_quality_flags(command, options);
  add_group_flags(command, options);
}

}  // namespace shard::cli
