// Declares the options of pack, plan, convert and add, with their help texts.
#include "shardpack/pack_flags.h"

#include "base/message.h"
#include "common/quantities.h"
#include "common/tool.h"
#include "formats/common/text.h"
#include "formats/shard/format_traits.h"

namespace shard::cli {
namespace {

template <class T>
Command::Take append_to(std::vector<T>& values) {
  return [&values](const std::string& text) { values.emplace_back(parse_nonempty(text)); };
}

std::uint32_t parse_up_to_a_million(const std::string& text) {
  return static_cast<std::uint32_t>(parse_count(text, 1, 1'000'000));
}

/// Other tools count a shard's size in samples, so a small bare number is unlikely to mean bytes.
std::uint64_t parse_shard_size(const std::string& text) {
  if (const auto bare = parse_unsigned(text); bare && *bare < 1'000'000)
    throw_usage_error("",
                      message("a size with its unit, such as 256M (<shards N> sets their number)"));
  return parse_size(text);
}

}  // namespace

std::string parse_nonempty(const std::string& text) {
  if (text.empty()) throw std::invalid_argument("a value");
  return text;
}

Command::Take append_list_to(std::vector<std::string>& values) {
  return [&values](const std::string& text) {
    std::ranges::move(parse_list(text), std::back_inserter(values));
  };
}

PackFlags::PackFlags(Command command, Use use) : command_(std::move(command)), use_(use) {
  if (use == Use::add) command_.argument("DS", dataset_, "The dataset's folder");
  command_.arguments(
      "SRC", sources_,
      use == Use::convert
          ? "Datasets, shards of any format, or loose files to keep unchecked; - is standard input"
          : "Folders, archives or files; those with one stem form a sample",
      false);
  add_output_options();
  if (use != Use::add) add_target_options();
  if (use != Use::convert) add_file_options();
  add_sample_options();
  if (use != Use::convert) {
    add_pairing_options();
    add_table_options();
  }
  add_image_options();
  add_shard_options();
}

void PackFlags::add_output_options() {
  command_.group("Output");
  if (use_ != Use::add) {
    command_.value("-o,--output", "OUT", options_.output, std::identity(),
                   "The dataset's folder (required)");
    command_.flag("--overwrite", options_.overwrite,
                  "Replace a dataset there, once the new one is whole");
  }
  command_.flag("--resume", options_.resume, "Go on with any work there; always safe to pass");
  command_.flag("--dry-run", options_.dry_run, "Show the plan and suggest options; write nothing");
  command_.value("--scratch", "DIR", options_.scratch, parse_nonempty,
                 "For temporary files (default: in the output)");
  command_.value("--max-expansion", "N", options_.archives.max_expansion, count_parser(1),
                 "Let inputs unpack to N times their size (default: 100)");
}

void PackFlags::add_target_options() {
  TargetOptions& target = options_.target;
  command_.group("Format");
  std::vector<std::pair<std::string, Format>> formats;
  for (const FormatTraits* traits : all_formats())
    formats.emplace_back(traits->name, traits->format);
  command_.choice("--to", target.format, formats, "Of the shards (default: webdataset)");
  command_.choice(
      "--compress", target.compression,
      {{"none", Compression::none}, {"zstd", Compression::zstd}, {"gzip", Compression::gzip}},
      "It pays for text and arrays, and not for JPEGs");
  command_.value("--level", "N", target.level, count_parser<int>(1, 19),
                 "Of compression (default: 3 for zstd, 6 for gzip)");
  command_.repeated("--raw", "FIELDS", append_list_to(target.raw),
                    "Store these as bytes, not as numbers or text");
}

void PackFlags::add_file_options() {
  Selection& selection = options_.selection;
  ArchiveOptions& archives = options_.archives;
  command_.group("Files");
  command_.repeated("--include", "GLOB", append_to(selection.include),
                    "Take only files that match one of these");
  command_.repeated("--exclude", "GLOB", append_to(selection.exclude),
                    "Leave out files and folders that match");
  command_.value("--files-from", "FILE", selection.files_from, parse_nonempty,
                 "Take the files that it lists; - is standard input");
  command_.choice("--archives", archives.nested, {{"open", Nested::open}, {"keep", Nested::keep}},
                  "Whether archives in a source are folders or payloads");
  command_.value("--strip", "N", archives.strip, count_parser<unsigned>(0, 100),
                 "Take N folders off the paths in a source archive");
  command_.value("--zip-encoding", "NAME", archives.zip_encoding, parse_nonempty,
                 "Encoding of file names in old zips, such as gbk");
}

void PackFlags::add_table_options() {
  TableOptions& tables = options_.tables;
  command_.group("Tables");
  command_.repeated("--table", "FILE", append_to(tables.files),
                    "CSV, TSV, JSON, JSON Lines or a 'path label' list");
  command_.value("--path-column", "NAME", tables.path_column, parse_nonempty,
                 "The column that names the files (default: found)");
  command_.repeated(
      "--column", "NAME=FIELD",
      [&tables](const std::string& text) {
        tables.columns.push_back(parse_assignment(text, "NAME=FIELD, such as caption=txt"));
      },
      "Store a column as a field; the others go to json");
  command_.choice(
      "--repeated-rows", tables.repeated_rows,
      {{"skip", RepeatedRows::skip}, {"first", RepeatedRows::first}, {"all", RepeatedRows::all}},
      "For a file with differing rows (default: skip)");
  command_.choice("--separator", tables.separator,
                  {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"bar", '|'}, {"space", ' '}},
                  "Between cells (default: found)");
  command_.choice("--quotes", tables.quotes, {{"csv", true}, {"text", false}},
                  "Whether they enclose cells (default), or are text");
  command_.value("--encoding", "NAME", tables.encoding, parse_nonempty,
                 "Of tables, such as shift_jis (default: found)");
  command_.repeated("--coco", "FILE", append_to(tables.coco_files),
                    "Give each image its annotations, as json");
}

void PackFlags::add_sample_options() {
  command_.group("Samples");
  std::vector<std::pair<std::string, bool>> from_dirs{{"dirs", true}};
  if (use_ != Use::add) from_dirs.emplace_back("none", false);  // it cannot undo a stored option
  command_.choice("--labels", options_.labels_from_dirs, from_dirs,
                  "dirs: the first folder is the class, stored as cls");
  command_.value("--split", "NAME", options_.split, parse_nonempty,
                 use_ == Use::convert ? "Put all samples in this split (default: their own)"
                                      : "The split's name (default: train)");
  command_.choice("--splits", options_.splits_from_dirs, from_dirs,
                  "dirs: the first folder is the split, as in train/ and val/");
  command_.value("--split-column", "NAME", options_.split_column, parse_nonempty,
                 "Take each sample's split from this column");
  command_.value("--val", "P%", options_.val_share, parse_share,
                 "Hold this share out as the split val, for good");
  command_.repeated("--require", "FIELDS", append_list_to(options_.selection.require),
                    "Skip samples that lack one, as in jpg,txt");
  command_.value("--max-skipped", "N|P%", options_.max_skipped, parse_skip_limit,
                 "Fail if more are skipped (default: 100 or 1%, the larger)");
  command_.value("--classes", "FILE", options_.classes_file, parse_nonempty,
                 use_ == Use::add ? "The new samples' classes; matched with the dataset's by name"
                                  : "The classes, one on each line, in their order");
  if (use_ == Use::add) return;
  command_.choice("--class-order", options_.class_order,
                  {{"bytes", ClassOrder::bytes}, {"natural", ClassOrder::natural}},
                  "natural: number class 2 before class 10 (default: bytes)");
}

void PackFlags::add_pairing_options() {
  command_.flag("--dedup", options_.selection.dedup, "Keep one of each set of exact copies");
  command_.repeated(
      "--field", "SRC=NAME",
      [this](const std::string& text) {
        options_.tree_fields.emplace_back(parse_assignment(text, "SRC=NAME, such as masks=mask"));
      },
      "Name the field of that source's files");
  command_.repeated("--compound", "FIELDS", append_list_to(options_.compound_fields),
                    "Endings that are one field, such as seg.png");
  command_.choice("--same-stem", options_.same_stem,
                  {{"pair", SameStem::pair}, {"separate", SameStem::separate}},
                  "Whether a.jpg and a.png are one sample or two");
}

void PackFlags::add_image_options() {
  ImageOptions& images = options_.images;
  command_.group("Images");
  command_.flag("--allow-misaligned", images.allow_misaligned,
                "Resize or turn images that have masks or boxes");
  if (use_ == Use::add) return;
  command_.choice("--images", images.mode,
                  {{"check", ImageMode::check},
                   {"trust", ImageMode::trust},
                   {"fix", ImageMode::fix},
                   {"encode", ImageMode::encode}},
                  use_ == Use::convert ? "Validate, don't look (default), mend, or make JPEGs"
                                       : "Validate (default), don't look, mend, or make JPEGs");
  command_.value("--resize", "N", images.resize, parse_up_to_a_million,
                 "Encode, with the shorter side at most N pixels");
  command_.value("--max-side", "N", images.max_side, parse_up_to_a_million,
                 "Encode, with the longer side at most N pixels");
  command_.value("--quality", "Q", images.quality, count_parser<int>(1, 100),
                 "Of JPEGs that are rewritten (default: 90; 95 for fix)");
  command_.option(
      "--image-field", "FIELD",
      [&images](const std::string& text) {
        images.field = ascii_lower(text.substr(text.starts_with('.') ? 1 : 0));
        if (images.field == "jpeg") images.field = "jpg";
      },
      "Which of a sample's images to rewrite or filter by");
  command_.value("--background", "COLOUR", images.background, parse_colour,
                 "What transparency is blended on (default: white)");
  command_.flag("--no-orient", no_orient_, "Keep the EXIF orientation as a tag, unapplied");
  command_.value("--min-side", "N", images.min_side, parse_up_to_a_million,
                 "Skip images with a side under N pixels");
  command_.value("--max-aspect", "R", images.max_aspect, parse_ratio,
                 "Skip images over R times as long as wide");
  add_max_pixels(command_, images.max_pixels);
}

void PackFlags::add_shard_options() {
  command_.group("Shards");
  command_.value("--shards", "N", options_.shards, count_parser(1),
                 use_ == Use::add ? "How many to add (default: as large as the others)"
                                  : "Their number, in place of a size");
  if (use_ == Use::add) return;
  std::vector<std::pair<std::string, Order>> orders{{"shuffle", Order::shuffle},
                                                    {"name", Order::name}};
  if (use_ == Use::convert) orders.emplace_back("keep", Order::keep);
  command_.choice("--order", options_.order, orders,
                  use_ == Use::convert ? "The order of samples (default: keep)"
                                       : "The order of samples (default: shuffle)");
  command_.value("--seed", "N", options_.seed, count_parser(), "The shuffle's seed (default: 0)");
  command_.value("--shard-size", "SIZE", options_.shard_bytes, parse_shard_size,
                 "Their mean size at most (default: 256M, in eights)");
  command_.value("--ranks", "R", options_.ranks, parse_up_to_a_million,
                 "Make their number a multiple of R x W");
  command_.value("--workers", "W", options_.workers, parse_up_to_a_million,
                 "Loader workers for each rank");
  command_.flag("--even", options_.even, "Drop a few samples to make training shards equal");
}

PackOptions PackFlags::options() const {
  if (sources_.empty() && options_.selection.files_from.empty()) {
    throw Error(ErrorKind::usage, {},
                use_ == Use::convert
                    ? "name a dataset or shards; see 'shardpack convert --help'"
                    : "name a folder or an archive to pack; see 'shardpack pack --help'");
  }
  require_usage(use_ == Use::add || !options_.output.empty(),
                "name the dataset's folder, with -o OUT");
  PackOptions options = options_;
  options.sources.assign(sources_.begin(), sources_.end());
  if (sources_.empty()) options.sources = {"."};
  if (use_ == Use::add) options.output = dataset_;
  options.images.orient = !no_orient_;
  return options;
}

}  // namespace shard::cli
