// Lists each option with what it needs in order to have an effect.
#include "pipeline/plan/unused_options.h"

#include <algorithm>

#include "base/message.h"
#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/media/kind.h"
#include "pipeline/options.h"

namespace shard {
namespace {

/// Each option is paired with whether it was given.
using GivenOptions = std::initializer_list<std::pair<std::string_view, bool>>;

void note_each(GivenOptions options, std::string_view cause, FindingLog& findings) {
  for (const auto& [option, is_given] : options) {
    if (!is_given) continue;
    findings.add(Severity::note, "unused_option", {},
                 fmt::format("{} has no effect, because {}", option, cause));
  }
}

void note_unused_input_options(const PackOptions& typed, const PlanFacts& facts,
                               FindingLog& findings) {
  const TableOptions& tables = typed.tables;
  if (!facts.has_tables) {
    const bool reads_lists = !typed.classes_file.empty() || !typed.selection.files_from.empty();
    note_each({{"--encoding", !tables.encoding.empty() && !reads_lists},
               {"--separator", tables.separator.has_value()},
               {"--quotes", !tables.quotes},
               {"--repeated-rows", tables.repeated_rows != RepeatedRows::skip}},
              "there is no table. Pass one with --table", findings);
  }
  if (!facts.has_archives) {
    note_each({{"--zip-encoding", !typed.archives.zip_encoding.empty()},
               {"--archives open", typed.archives.nested == Nested::open},
               {"--max-expansion", typed.archives.max_expansion != ArchiveOptions().max_expansion &&
                                       !facts.has_tables}},
              "no archive was opened", findings);
  }
  for (const std::string& ending : as_fields(typed.compound_fields)) {
    // Encoding renames the field, and --field puts a name before it.
    const auto has_ending = [&](const std::string& field) { return field.ends_with(ending); };
    note_each({{"--compound " + ending, !rewrites_images(facts.options.images) &&
                                            std::ranges::none_of(facts.fields, has_ending)}},
              "no file name has that ending", findings);
  }
}

void note_unused_image_options(const ImageOptions& typed, const PlanFacts& facts,
                               FindingLog& findings) {
  const bool limits_pixels = typed.max_pixels != ImageOptions().max_pixels;
  if (std::ranges::none_of(facts.fields, is_image_field)) {
    const bool resizes = typed.resize || typed.max_side;
    note_each({{"--images", rewrites_images(typed) && !resizes},
               {"--resize", typed.resize.has_value()},
               {"--max-side", typed.max_side.has_value()},
               {"--min-side", typed.min_side.has_value()},
               {"--max-aspect", typed.max_aspect.has_value()},
               {"--max-pixels", limits_pixels}},
              "no sample has an image", findings);
  } else if (facts.options.images.mode == ImageMode::trust) {
    note_each({{"--max-pixels", limits_pixels}, {"--image-field", !typed.field.empty()}},
              "the images are not decoded. Pass --images check to decode them", findings);
  }
}

}  // namespace

void note_unused_options(const PackOptions& typed, const PlanFacts& facts, FindingLog& findings) {
  note_unused_input_options(typed, facts, findings);
  note_unused_image_options(typed.images, facts, findings);
  if (std::ranges::none_of(facts.fields, is_recording_field)) {
    note_each({{"--min-duration", typed.media.min_duration.has_value()},
               {"--max-duration", typed.media.max_duration.has_value()}},
              "no sample has audio or video", findings);
  }
  note_each({{"--seed", typed.seed != 0 && facts.options.order != Order::shuffle}},
            "the samples are not shuffled. Pass --order shuffle to shuffle them", findings);
  note_each({{"--raw", !typed.target.raw.empty() && ShardType{typed.target.format}.is_tar()}},
            "tars store every field as bytes", findings);
  const auto is_evened_shard = [&](const PlannedShard& shard) {
    return is_evened(typed, shard.split);
  };
  note_each({{"--even", typed.even && std::ranges::none_of(facts.shards, is_evened_shard)}},
            "samples are never dropped from a validation or test split", findings);

  const bool orders_classes = typed.class_order != ClassOrder::bytes;
  if (!is_one_of(label_field, facts.fields)) {
    // The list names the classes in YOLO's label files, which `shardcheck --annotations` checks.
    const bool may_be_yolo = is_one_of("txt", facts.fields);
    note_each({{"--classes", !typed.classes_file.empty() && !may_be_yolo},
               {"--class-order", orders_classes}},
              "no sample has a label (the field cls). Pass --labels dirs or --column NAME=cls",
              findings);
  } else if (!typed.classes_file.empty()) {
    note_each({{"--class-order", orders_classes}}, "--classes already sets the order", findings);
  } else if (!facts.has_classes) {
    note_each({{"--class-order", orders_classes}}, "the labels are already numbers", findings);
  }
}

}  // namespace shard
