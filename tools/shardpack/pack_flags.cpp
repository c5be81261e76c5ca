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

Command::Take append_rule_to(std::vector<std::pair<std::string, std::string>>& rules) {
  return [&rules](const std::string& text) {
    const std::size_t sign = std::min(text.rfind('='), text.size());
    rules.emplace_back(parse_nonempty(text.substr(0, sign)),
                       text.substr(std::min(sign + 1, text.size())));
  };
}

std::uint32_t parse_up_to_a_million(const std::string& text) {
  return static_cast<std::uint32_t>(parse_count(text, 1, 1'000'000));
}

/// Other tools count a shard's size in samples, so a small bare number is unlikely to mean bytes.
std::uint64_t parse_shard_size(const std::string& text) {
  if (const auto bare = parse_unsigned(text); bare && *bare < 1'000'000)
    throw_usage_error(
        "",
        message(
            "a size with its unit, such as 256M (to set the number of shards, use <shards N>)"));
  return parse_size(text);
}

}  // namespace

std::string parse_nonempty(const std::string& text) {
  if (text.empty()) throw std::invalid_argument("a non-empty value");
  return text;
}

Command::Take append_list_to(std::vector<std::string>& values) {
  return [&values](const std::string& text) {
    std::ranges::move(parse_list(text), std::back_inserter(values));
  };
}

void add_where_option(Command& command, std::string& where, const std::string& purpose) {
  command.value("--where", "EXPR", where, parse_nonempty,
                purpose +
                    " for which this SQL expression is true, such as \"width >= 200\". It can "
                    "use key, split, cls, class, bytes, width, height, duration, txt and json");
}

PackFlags::PackFlags(Command command, Use use) : command_(std::move(command)), use_(use) {
  if (use == Use::attach) {
    add_attach_options();
    return;
  }
  if (use == Use::add) command_.argument("DS", dataset_, "Folder of the dataset to add to");
  command_.arguments(
      "SRC", sources_,
      use == Use::convert
          ? "Datasets, shards in any supported format, JSON Lines or CSV files (each row becomes "
            "a sample), or ordinary files (stored without validation). Use - for standard input"
          : "Folders, archives or files to pack. Files with the same base name form one sample",
      false);
  add_output_options();
  add_class_and_split_options();
  if (use != Use::convert) {
    add_file_options();
    add_pairing_options();
    add_table_options();
  }
  add_skip_options();
  add_image_options();
  if (use != Use::add) add_media_options();
  add_shard_options();
  if (use != Use::add) add_target_options();
  if (use == Use::convert) {
    command_.group("Tables");
    add_table_syntax_options();
  }
}

void PackFlags::add_attach_options() {
  command_.argument("DS", dataset_, "Dataset folder");
  command_.arguments("SRC", sources_,
                     "Folders, archives or files to attach. cat/17.npy joins the sample cat/17",
                     false);
  add_output_options();
  add_table_options();
  add_file_options();
  command_.group("Naming the fields of files");
  add_field_options();
}

void PackFlags::add_output_options() {
  command_.group("Output");
  if (!is_edit()) {
    command_.value("-o,--output", "OUT", options_.output, std::identity(),
                   "Folder for the new dataset (required)");
    command_.flag("--overwrite", options_.overwrite,
                  "Replace the dataset in OUT. The old one is kept until the new one is complete");
  }
  command_.flag("--resume", options_.resume,
                "Continue an interrupted run, if there is one. This option is always safe to pass");
  command_.flag("--dry-run", options_.dry_run,
                use_ == Use::attach
                    ? "Show what would be attached, without changing anything"
                    : "Show what would be written and suggest options, without writing anything");
  command_.value("--scratch", "DIR", options_.scratch, parse_nonempty,
                 "Folder for temporary files (default: inside the dataset folder)");
  command_.value("--max-expansion", "N", options_.archives.max_expansion, count_parser(1),
                 "Allow compressed inputs to expand to at most N times their size (default: 100)");
}

void PackFlags::add_target_options() {
  TargetOptions& target = options_.target;
  command_.group("Shard format");
  std::vector<std::pair<std::string, Format>> formats;
  for (const FormatTraits* traits : all_formats()) {
    if (traits->is_writable) formats.emplace_back(traits->name, traits->format);
  }
  command_.choice("--to", target.format, formats,
                  "Format of the shards (default: webdataset, which is tar)");
  command_.choice(
      "--compress", target.compression,
      {{"none", Compression::none}, {"zstd", Compression::zstd}, {"gzip", Compression::gzip}},
      "Compress the shards (default: none). This helps for text and arrays, but not for JPEGs");
  command_.value("--level", "N", target.level, count_parser<int>(1, 19),
                 "Compression level (default: 3 for zstd, 6 for gzip)");
  command_.repeated(
      "--raw", "FIELDS", append_list_to(target.raw),
      "Store these fields as bytes instead of numbers or text (for tfrecord, mds and parquet)");
}

void PackFlags::add_file_options() {
  Selection& selection = options_.selection;
  ArchiveOptions& archives = options_.archives;
  command_.group("Choosing input files");
  command_.repeated("--include", "GLOB", append_to(selection.include),
                    "Pack only files that match this pattern. Can be repeated");
  command_.repeated("--exclude", "GLOB", append_to(selection.exclude),
                    "Leave out files and folders that match this pattern. Can be repeated");
  if (use_ != Use::attach) {
    command_.value("--files-from", "FILE", selection.files_from, parse_nonempty,
                   "Pack only the files listed in FILE, one per line. Use - for standard input");
  }
  command_.choice("--archives", archives.nested, {{"open", Nested::open}, {"keep", Nested::keep}},
                  "For archives inside a source: pack the files in them (open), or store each "
                  "archive as one file (keep)");
  command_.value("--strip", "N", archives.strip, count_parser<unsigned>(0, 100),
                 "Remove the first N folders from each path in a source archive");
  command_.value("--zip-encoding", "NAME", archives.zip_encoding, parse_nonempty,
                 "Encoding of the file names in old zip files, such as gbk");
}

void PackFlags::add_table_options() {
  TableOptions& tables = options_.tables;
  command_.group("Labels and captions from tables");
  command_.repeated("--table", "FILE", append_to(tables.files),
                    "Read labels or captions from a table: CSV, TSV, JSON, JSON Lines, Parquet, "
                    "Excel (.xlsx), or lines of 'path label'. It may be compressed");
  if (use_ != Use::attach) {
    command_.repeated("--folder-table", "GLOB", append_to(options_.layout.folder_tables),
                      "Read each file in the sources that matches this pattern as a table for the "
                      "files in its own folder");
  }
  command_.value("--path-column", "NAME", tables.path_column, parse_nonempty,
                 "Column that contains the file names (default: detected)");
  command_.repeated(
      "--column", "NAME=FIELD",
      [&tables](const std::string& text) {
        tables.columns.push_back(parse_assignment(text, "NAME=FIELD, such as caption=txt"));
      },
      use_ == Use::attach ? "Store the column NAME as FIELD, such as caption=txt. '*=meta.json' "
                            "stores all other columns as JSON"
                          : "Store the column NAME as FIELD, such as caption=txt. Other columns go "
                            "into the field json");
  command_.choice(
      "--repeated-rows", tables.repeated_rows,
      {{"skip", RepeatedRows::skip}, {"first", RepeatedRows::first}, {"all", RepeatedRows::all}},
      "If a file has several different rows: skip the file (default), use the first row, or use "
      "all rows");
  add_table_syntax_options();
  if (use_ == Use::attach) return;
  command_.repeated("--coco", "FILE", append_to(tables.coco_files),
                    "Read a COCO file, and store each image's annotations in the field json");
}

void PackFlags::add_table_syntax_options() {
  TableOptions& tables = options_.tables;
  command_.choice("--separator", tables.separator,
                  {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"bar", '|'}, {"space", ' '}},
                  "Character that separates the columns (default: detected)");
  command_.choice("--quotes", tables.quotes, {{"csv", true}, {"text", false}},
                  "Meaning of double quotes: they enclose a cell (csv, the default), or they are "
                  "ordinary characters (text)");
  command_.value("--encoding", "NAME", tables.encoding, parse_nonempty,
                 "Text encoding of tables, such as shift_jis (default: detected)");
}

void PackFlags::add_class_and_split_options() {
  command_.group("Classes and splits");
  std::vector<std::pair<std::string, bool>> from_dirs{{"dirs", true}};
  if (use_ != Use::add) from_dirs.emplace_back("none", false);  // it cannot undo a stored option
  command_.choice(
      "--labels", options_.labels_from_dirs, from_dirs,
      "Use each top-level folder as a class (dirs). The class number is stored in the field cls");
  command_.value("--split", "NAME", options_.split, parse_nonempty,
                 use_ == Use::convert
                     ? "Put all samples in this split (default: each sample keeps its split)"
                     : "Put all samples in this split (default: train)");
  command_.choice("--splits", options_.splits_from_dirs, from_dirs,
                  "Use each top-level folder as a split (dirs), such as train/ and val/. Class "
                  "folders are then one level below");
  command_.value("--split-column", "NAME", options_.split_column, parse_nonempty,
                 "Read each sample's split from this column");
  if (use_ != Use::convert) {
    command_.repeated(
        "--split-list", "NAME=FILE",
        [&lists = options_.layout.split_lists](const std::string& text) {
          const std::size_t sign = text.find('=');
          if (sign == std::string::npos || sign + 1 == text.size())
            throw std::invalid_argument("NAME=FILE, such as val=val.txt");
          lists.emplace_back(text.substr(0, sign), text.substr(sign + 1));
        },
        "Put the samples that FILE lists in the split NAME. Samples in no list are left out");
  }
  command_.value("--val", "P%", options_.val_share, parse_share,
                 "Move about P% of the training samples to the split val. The same samples are "
                 "chosen on every run");
  command_.value(
      "--classes", "FILE", options_.classes_file, parse_nonempty,
      use_ == Use::add
          ? "File that lists the classes of the new samples. They are matched with the dataset's "
            "classes by name"
          : "File with one class name per line. The order of the lines gives the class numbers");
  if (use_ == Use::add) return;
  command_.choice("--class-order", options_.class_order,
                  {{"bytes", ClassOrder::bytes}, {"natural", ClassOrder::natural}},
                  "Sort order for numbering the classes: bytes (default) puts 10 before 2, natural "
                  "puts 2 before 10");
}

void PackFlags::add_skip_options() {
  command_.group("Skipping samples");
  command_.repeated("--require", "FIELDS", append_list_to(options_.selection.require),
                    "Skip samples that do not have all of these fields, such as jpg,txt");
  command_.value("--max-skipped", "N|P%", options_.max_skipped, parse_skip_limit,
                 "Fail if more than this many samples are skipped because of errors (default: 100 "
                 "or 1%, whichever is more)");
  if (use_ == Use::convert) return;
  command_.flag("--dedup", options_.selection.dedup,
                "Skip exact duplicates, and keep one sample of each");
}

void PackFlags::add_field_options() {
  command_.repeated("--suffix", "TEXT[=FIELD]", append_rule_to(options_.layout.suffixes),
                    "Ignore this ending of base names when pairing files, and store such files "
                    "under FIELD. For example, _seg=mask pairs a.jpg with a_seg.png");
  command_.repeated(
      "--field", "SRC=NAME",
      [this](const std::string& text) {
        options_.tree_fields.emplace_back(parse_assignment(text, "SRC=NAME, such as masks=mask"));
      },
      "Store the files of the source SRC under the field NAME. For example, masks=mask gives the "
      "field mask.png");
  command_.repeated("--compound", "FIELDS", append_list_to(options_.compound_fields),
                    "Treat these endings as one extension. For example, seg.png puts a.seg.png in "
                    "the same sample as a.jpg");
}

void PackFlags::add_pairing_options() {
  SourceLayout& layout = options_.layout;
  command_.group("Grouping files into samples");
  command_.choice("--layout", layout.name,
                  {{"yolo", NamedLayout::yolo},
                   {"voc", NamedLayout::voc},
                   {"coco", NamedLayout::coco},
                   {"cityscapes", NamedLayout::cityscapes},
                   {"librispeech", NamedLayout::librispeech}},
                  "Pack a dataset that is arranged like this one, with its annotations, splits and "
                  "class names");
  command_.repeated("--pair-folder", "NAME[=FIELD]", append_rule_to(layout.folders),
                    "Ignore folders of this name when pairing files, and store their files under "
                    "FIELD. For example, images and masks=mask pair images/a.jpg with masks/a.png");
  add_field_options();
  command_.choice("--same-stem", options_.same_stem,
                  {{"pair", SameStem::pair}, {"separate", SameStem::separate}},
                  "Treat a.jpg and a.png as one sample (pair) or as two samples (separate)");
}

void PackFlags::add_image_options() {
  command_.group("Images");
  if (use_ != Use::add) add_image_mode_options();
  command_.flag("--allow-misaligned", options_.images.allow_misaligned,
                "Leave masks and boxes unchanged when their image is resized or rotated");
}

void PackFlags::add_image_mode_options() {
  ImageOptions& images = options_.images;
  command_.choice("--images", images.mode,
                  {{"check", ImageMode::check},
                   {"trust", ImageMode::trust},
                   {"fix", ImageMode::fix},
                   {"encode", ImageMode::encode}},
                  use_ == Use::convert ? "check: skip samples with a corrupt image\n"
                                         "trust: do not validate images (default)\n"
                                         "fix: check, and rewrite images that loaders misread\n"
                                         "encode: check, and convert all images to JPEG"
                                       : "check: skip samples with a corrupt image (default)\n"
                                         "trust: do not validate images\n"
                                         "fix: check, and rewrite images that loaders misread\n"
                                         "encode: check, and convert all images to JPEG");
  command_.value(
      "--resize", "N", images.resize, parse_up_to_a_million,
      "Shrink images so that the shorter side is at most N pixels. Implies --images encode");
  command_.value(
      "--max-side", "N", images.max_side, parse_up_to_a_million,
      "Shrink images so that the longer side is at most N pixels. Implies --images encode");
  command_.value(
      "--quality", "Q", images.quality, count_parser<int>(1, 100),
      "Quality of rewritten JPEGs, from 1 to 100 (default: 90, or 95 with --images fix)");
  command_.option(
      "--image-field", "FIELD",
      [&images](const std::string& text) {
        images.field = ascii_lower(text.substr(text.starts_with('.') ? 1 : 0));
        if (images.field == "jpeg") images.field = "jpg";
      },
      "Field to rewrite and to filter by, if samples have several images");
  command_.value("--background", "COLOUR", images.background, parse_colour,
                 "Background colour that replaces transparency (default: white)");
  command_.flag("--no-orient", no_orient_,
                "Keep the EXIF orientation tag instead of rotating the image");
  command_.value("--min-side", "N", images.min_side, parse_up_to_a_million,
                 "Skip images whose shorter side is less than N pixels");
  command_.value("--max-aspect", "R", images.max_aspect, parse_ratio,
                 "Skip images whose longer side is more than R times the shorter side");
  add_max_pixels(command_, images.max_pixels);
}

void PackFlags::add_media_options() {
  MediaOptions& media = options_.media;
  const auto parse_seconds = [](const std::string& text) { return parse_time(text, true); };
  command_.group("Audio and video");
  command_.choice("--media", media.mode, {{"check", MediaMode::check}, {"trust", MediaMode::trust}},
                  "Skip samples with a damaged audio or video file (check), or do not validate "
                  "them (trust). By default they are checked if images are");
  command_.value("--min-duration", "TIME", media.min_duration, parse_seconds,
                 "Skip audio and video that is shorter than this, such as 0.5s");
  command_.value("--max-duration", "TIME", media.max_duration, parse_seconds,
                 "Skip audio and video that is longer than this, such as 30s");
}

void PackFlags::add_shard_options() {
  command_.group("Shard count and sample order");
  command_.value(
      "--shards", "N", options_.shards, count_parser(1),
      use_ == Use::add
          ? "Number of shards to add (default: new shards are as large as the existing ones)"
          : "Number of shards. Use this or --shard-size");
  if (use_ == Use::add) return;
  std::vector<std::pair<std::string, Order>> orders{{"shuffle", Order::shuffle},
                                                    {"name", Order::name}};
  if (use_ == Use::convert) orders.emplace_back("keep", Order::keep);
  command_.choice("--order", options_.order, orders,
                  use_ == Use::convert
                      ? "Order of the samples: shuffled, sorted by key (name), or as in the input "
                        "(keep, the default)"
                      : "Order of the samples: shuffled (default), or sorted by key (name)");
  command_.value("--seed", "N", options_.seed, count_parser(),
                 "Random seed for shuffling (default: 0)");
  command_.value("--shard-size", "SIZE", options_.shard_bytes, parse_shard_size,
                 "Upper limit on the average shard size (default: 256M, with the number of shards "
                 "rounded up to a multiple of 8)");
  command_.value("--ranks", "R", options_.ranks, parse_up_to_a_million,
                 "Number of training processes (usually GPUs). The number of shards becomes a "
                 "multiple of R x W");
  command_.value("--workers", "W", options_.workers, parse_up_to_a_million,
                 "Number of data loader workers in each training process");
  command_.flag("--even", options_.even,
                "Drop a few samples so that all training shards have the same number of samples");
}

PackOptions PackFlags::options() const {
  if (sources_.empty() && options_.selection.files_from.empty() && use_ != Use::attach) {
    throw Error(ErrorKind::usage, {},
                use_ == Use::convert
                    ? "no input was given. Pass a dataset or shards. See 'shardpack convert --help'"
                    : "no source was given. Pass a folder or an archive to pack. See 'shardpack "
                      "pack --help'");
  }
  require_usage(is_edit() || !options_.output.empty(),
                "no output folder was given. Set it with -o OUT");
  PackOptions options = options_;
  options.sources.assign(sources_.begin(), sources_.end());
  if (sources_.empty() && use_ != Use::attach) options.sources = {"."};
  if (is_edit()) options.output = dataset_;
  options.images.orient = !no_orient_;
  return options;
}

}  // namespace shard::cli
