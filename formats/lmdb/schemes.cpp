// Recognises the scheme of an LMDB database, and joins its entries into rows.
#include "formats/lmdb/schemes.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/common/text.h"
#include "formats/image/sniff.h"
#include "formats/lmdb/tree.h"
#include "formats/tfrecord/tfrecord.h"
#include "formats/webdataset/names.h"

namespace shard::lmdb {
namespace {

constexpr std::string_view count_key = "num-samples";
constexpr std::string_view label_prefix = "label-";
constexpr std::size_t number_digits = 9;
constexpr std::size_t max_key_series = 64;

std::string shown_key(std::string_view key) { return printable(clipped(key, 80)); }

/// What a value that is no image seems to be. Empty if that is unknown.
std::string_view kind_of_value(std::string_view value) {
  if (value.empty() || value.front() == '\0') return {};
  const auto first = static_cast<unsigned char>(value.front());
  if (first == 0x80 && value.ends_with('.')) return "a Python pickle";
  if (value.starts_with("\x93NUMPY")) return "a NumPy array";
  if (first == 0x08 && value.size() > 2 && value[2] == 0x10) return "a Caffe Datum";
  if (is_utf8(value)) return "text";
  return first > 0x80 && first < 0xa0 ? "MessagePack data" : "";
}

[[noreturn]] void refuse_scheme(const std::string& found) {
  throw row::UnsupportedRow(fmt::format(
      "{}. Only two kinds of LMDB database are supported: OCR sets (num-samples, image-000000001, "
      "label-000000001) and those in which every value is an image file, such as LSUN. Read this "
      "one with Python's lmdb package, and write the samples with shardpack.Writer",
      found));
}

std::string describe_value(std::string_view key, std::string_view value) {
  const std::string_view kind = kind_of_value(value);
  return fmt::format("the value of the key '{}' is {}not an image file", shown_key(key),
                     kind.empty() ? "" : fmt::format("{}, ", kind));
}

/// `image-` for `image-000000001`. Empty for a key of another form.
std::string_view numbered_prefix(std::string_view key) {
  if (key.size() < number_digits + 2) return {};
  const std::string_view prefix = key.substr(0, key.size() - number_digits);
  const bool is_numbered = std::ranges::all_of(key.substr(prefix.size()), is_ascii_digit);
  return is_numbered && prefix.ends_with('-') && is_utf8(prefix) ? prefix : "";
}

/// Nothing if one of the first few values under `prefix` passes `test`, or if none can be read: a
/// damaged value must not hide the scheme. Otherwise the first key and its value.
std::optional<std::pair<std::string, std::string>> first_misfit(BTree& tree,
                                                                std::string_view prefix,
                                                                bool (&test)(std::string_view)) {
  constexpr int few = 8;
  std::optional<std::pair<std::string, std::string>> misfit;
  TreeCursor cursor(tree, prefix);
  for (int i = 0; i < few && !cursor.at_end() && cursor.key().starts_with(prefix);
       ++i, cursor.next()) {
    try {
      std::string value = cursor.value();
      if (test(value)) return std::nullopt;
      if (!misfit) misfit.emplace(cursor.key(), std::move(value));
    } catch (const IncompleteRows&) {  // NOLINT(bugprone-empty-catch): its row will report it
    }
  }
  return misfit;
}

bool is_image_file(std::string_view value) { return sniff_image(value).has_value(); }

/// What the schemes share: encoding rows, and comparing the entries with the meta page.
class SchemeReader : public RowReader {
 public:
  SchemeReader(BTree tree, std::string key_stem)
      : tree_(std::move(tree)), key_stem_(std::move(key_stem)) {}

  bool read_records(std::string& out) final {
    constexpr std::size_t piece_bytes = 256 << 10;
    const std::size_t begin = out.size();
    while (out.size() - begin < piece_bytes && has_next()) put_next_row(out);
    if (out.size() > begin) return true;
    if (tree_.damage()) throw IncompleteRows(*tree_.damage());
    if (entries_read_ != tree_.entries()) {
      throw IncompleteRows("count_mismatch",
                           fmt::format("the meta page counts {} entries, but {} were found",
                                       tree_.entries(), entries_read_));
    }
    check_end();
    return false;
  }

  [[nodiscard]] double share_read() const final {
    return entries_read_ >= tree_.entries()
               ? 1
               : static_cast<double>(entries_read_) / static_cast<double>(tree_.entries());
  }

 protected:
  [[nodiscard]] virtual bool has_next() const = 0;
  /// Adds the next row's cells and sets its name. Throws FormatError for a damaged row.
  virtual void read_row(row::Row& row, std::string& name) = 0;
  /// Moves past the row, whether or not it was damaged.
  virtual void leave_row() = 0;
  virtual void check_end() const {}

  void advance(TreeCursor& cursor) {
    ++entries_read_;
    cursor.next();
  }

  BTree tree_;
  std::string key_stem_;
  std::uint64_t entries_read_ = 0;

 private:
  void put_next_row(std::string& out) {
    row::Row row;
    std::string name;
    try {
      read_row(row, name);
    } catch (const row::UnsupportedRow&) {
      throw;
    } catch (const FormatError& error) {
      row.cells = {{.decoded = error.what(), .form = row::CellForm::damaged}};
    }
    leave_row();
    const std::string key = wds::make_key(key_stem_ + '/' + name);
    row.key = key;
    row::encode_types(row);
    tfrecord::put_record(out, row);
  }
};

/// LSUN's scheme: each entry is a name and an image file.
class ImageEntryReader final : public SchemeReader {
 public:
  ImageEntryReader(BTree tree, std::string key_stem)
      : SchemeReader(std::move(tree), std::move(key_stem)), cursor_(tree_, "") {
    if (const auto misfit = first_misfit(tree_, "", is_image_file))
      refuse_scheme(describe_value(misfit->first, misfit->second));
  }

  [[nodiscard]] std::uint64_t rows() const override { return tree_.entries(); }

 private:
  [[nodiscard]] bool has_next() const override { return !cursor_.at_end(); }

  void read_row(row::Row& row, std::string& name) override {
    name = cursor_.key();
    std::string value = cursor_.value();
    if (!is_image_file(value)) {
      if (kind_of_value(value).empty()) throw FormatError(describe_value(name, value));
      refuse_scheme(describe_value(name, value));  // perhaps a label, which must not be dropped
    }
    row.cells.push_back(
        {.name = "image", .decoded = std::move(value), .form = row::CellForm::file});
    if (!wds::is_safe_key(key_stem_ + '/' + name))
      row.cells.push_back({.name = "key", .kind = row::Kind::text, .decoded = valid_utf8(name)});
  }

  void leave_row() override { advance(cursor_); }

  TreeCursor cursor_;
};

/// The OCR scheme. A sample's entries are far apart, so each series of keys has its own cursor.
class NumberedEntryReader final : public SchemeReader {
 public:
  NumberedEntryReader(BTree tree, std::string key_stem)
      : SchemeReader(std::move(tree), std::move(key_stem)) {
    for (TreeCursor cursor(tree_, ""); !cursor.at_end();) {
      if (cursor.key() == count_key) {
        read_count(cursor.value());
        advance(cursor);
      } else {
        add_series(cursor.key());
        cursor = TreeCursor(tree_, series_.back().prefix + ':');  // `:` follows the digits
      }
    }
    if (!series_.empty() && !tree_.damage() && std::ranges::none_of(series_, &KeySeries::is_image))
      refuse_scheme(first_non_image_);
    // A lost page may have held all the labels, and the images must not pass for whole samples.
    if (tree_.damage() && tree_.entries() != (stated_rows_.value_or(0) * series_.size()) + 1 &&
        std::ranges::count(series_, label_prefix, &KeySeries::prefix) == 0)
      series_.push_back({std::string(label_prefix), TreeCursor(tree_, label_prefix)});
  }

  [[nodiscard]] std::uint64_t rows() const override { return stated_rows_.value_or(0); }

 private:
  /// The keys `PREFIX000000001` and so on.
  struct KeySeries {
    std::string prefix;
    TreeCursor cursor;
    bool is_image = false;

    /// Empty at the end of the series.
    [[nodiscard]] std::string_view number() const {
      if (cursor.at_end() || !cursor.key().starts_with(prefix)) return {};
      const std::string_view rest = cursor.key().substr(prefix.size());
      return !rest.empty() && is_ascii_digit(rest.front()) ? rest : "";
    }
  };

  void read_count(std::string_view value) {
    stated_rows_ = parse_unsigned(value.substr(0, value.find_last_not_of(" \r\n") + 1));
    if (!stated_rows_)
      refuse_scheme(fmt::format("the value of {} is not a number in digits", count_key));
  }

  void add_series(std::string_view key) {
    const std::string prefix(numbered_prefix(key));
    if (prefix.empty())
      refuse_scheme(fmt::format("the key '{}' is not of the form NAME-000000001", shown_key(key)));
    if (series_.size() == max_key_series)
      refuse_scheme(fmt::format("the keys have more than {} different names", max_key_series));
    const auto non_image = first_misfit(tree_, prefix + '0', is_image_file);
    if (non_image && first_non_image_.empty())
      first_non_image_ = describe_value(non_image->first, non_image->second);
    const bool is_label = prefix == label_prefix;
    if (is_label && non_image && first_misfit(tree_, prefix, is_utf8))
      refuse_scheme(fmt::format("the value of the key '{}' is not UTF-8 text", shown_key(key)));
    series_.push_back({prefix, TreeCursor(tree_, key), !non_image});
  }

  /// Empty at the end.
  [[nodiscard]] std::string_view next_number() const {
    std::string_view least;
    for (const KeySeries& series : series_) {
      const std::string_view number = series.number();
      if (!number.empty() && (least.empty() || number < least)) least = number;
    }
    return least;
  }

  [[nodiscard]] bool has_next() const override { return !next_number().empty(); }

  void read_row(row::Row& row, std::string& name) override {
    name = next_number();
    for (KeySeries& series : series_) {
      if (series.number() == name) {
        row.cells.push_back(cell_of(series));
      } else if (series.is_image || series.prefix == label_prefix || tree_.damage()) {
        throw FormatError(fmt::format("the key '{}' is missing", shown_key(series.prefix + name)));
      }
    }
  }

  static row::Cell cell_of(KeySeries& series) {
    const std::string_view key = series.cursor.key();
    if (numbered_prefix(key) != series.prefix)
      throw FormatError(fmt::format("the key '{}' does not end in 9 digits", shown_key(key)));
    std::string value = series.cursor.value();
    if (series.is_image && !is_image_file(value)) throw FormatError(describe_value(key, value));
    if (series.is_image || series.prefix != label_prefix) {
      return {.name = series.prefix.substr(0, series.prefix.size() - 1),
              .decoded = std::move(value),
              .form = row::CellForm::file};
    }
    if (!is_utf8(value))
      throw FormatError(fmt::format("the value of the key '{}' is not UTF-8 text", key));
    return {.name = "txt", .kind = row::Kind::text, .decoded = std::move(value)};
  }

  void leave_row() override {
    const std::string number(next_number());
    for (KeySeries& series : series_) {
      if (series.number() == number) advance(series.cursor);
    }
    ++rows_read_;
  }

  void check_end() const override {
    if (stated_rows_ == rows_read_) return;
    throw IncompleteRows(
        "count_mismatch",
        stated_rows_ ? fmt::format("the key {} says {}, but the database contains {} samples",
                                   count_key, *stated_rows_, rows_read_)
                     : fmt::format("the key {} is missing, so the program that wrote the database "
                                   "may have been interrupted",
                                   count_key));
  }

  std::vector<KeySeries> series_;
  std::string first_non_image_;
  std::optional<std::uint64_t> stated_rows_;
  std::uint64_t rows_read_ = 0;
};

/// A damaged page may hide all keys but those of the images.
bool has_numbered_entries(BTree& tree) {
  const auto first_from = [&](std::string_view key) {
    const TreeCursor cursor(tree, key);
    return cursor.at_end() ? std::string() : std::string(cursor.key());
  };
  return first_from(count_key) == count_key ||
         numbered_prefix(first_from(label_prefix)) == label_prefix ||
         (tree.damage() && !numbered_prefix(first_from("")).empty());
}

}  // namespace

std::unique_ptr<RowReader> open_database(ReadAt read, std::uint64_t file_bytes,
                                         std::string key_stem) {
  BTree tree(std::move(read), file_bytes);
  if (has_numbered_entries(tree))
    return std::make_unique<NumberedEntryReader>(std::move(tree), std::move(key_stem));
  return std::make_unique<ImageEntryReader>(std::move(tree), std::move(key_stem));
}

}  // namespace shard::lmdb
