// Collects the facts of one column from its values, and derives its type.
#include "formats/row/column_facts.h"

#include <algorithm>
#include <bit>

#include "formats/common/text.h"
#include "formats/image/sniff.h"
#include "formats/row/field_names.h"
#include "formats/row/text_cells.h"

namespace shard::row {
namespace {

void keep_least(ColumnFacts& facts, std::string_view suggested, const std::string& extension) {
  std::string& known = facts.extensions.emplace(suggested, extension).first->second;
  if (extension < known) known = extension;
}

void observe_bytes(ColumnFacts& facts, std::string_view bytes) {
  if (!has(facts, ColumnFacts::binary) && !is_utf8(bytes)) facts.flags |= ColumnFacts::binary;
  if (bytes.empty()) return;
  const std::optional<ImageFormat> format = sniff_image(bytes);
  if (!format) {
    facts.flags |= ColumnFacts::no_image;
  } else if (format != ImageFormat::bmp && format != ImageFormat::netpbm &&
             format != ImageFormat::jpeg_xl) {
    facts.flags |= ColumnFacts::image;
  }
}

void observe_number(ColumnFacts& facts, const Cell& cell) {
  const std::string_view text = cell.content();
  if (text.find('-') != std::string_view::npos) facts.flags |= ColumnFacts::negative;
  if (cell.form == CellForm::value && is_float(text)) facts.flags |= ColumnFacts::fraction;
}

}  // namespace

void observe(ColumnFacts& facts, const Cell& cell, bool is_keyed) {
  if (is_absent(cell)) return;
  facts.kinds |= bit_of(cell.kind);
  if (is_keyed) facts.flags |= ColumnFacts::keyed;
  if (cell.form == CellForm::file) {
    // Each file is named by itself, so no further row can change that.
    facts.flags |= ColumnFacts::binary | ColumnFacts::image | ColumnFacts::no_image;
    if (!cell.extension.empty()) facts.flags |= ColumnFacts::path;
    if (sniff_image(cell.content())) return;
    const std::string_view suggested = audio_or_video_extension(cell.content());
    if (suggested.empty() || suggested != cell.extension) facts.flags |= ColumnFacts::odd_path;
    if (!cell.extension.empty()) keep_least(facts, suggested, cell.extension);
    return;
  }
  if (cell.count == 0) facts.flags |= ColumnFacts::empty_list;
  if (cell.count > 1 || cell.form == CellForm::sequence) facts.flags |= ColumnFacts::list;
  if (std::ranges::any_of(cell.steps, [](std::size_t count) { return count > 1; }))
    facts.flags |= ColumnFacts::nested_list;
  if (cell.kind == Kind::integer) observe_number(facts, cell);
  if (cell.kind != Kind::bytes) return;
  for (const std::string_view bytes : strings_of(cell)) observe_bytes(facts, bytes);
}

void merge_facts(ColumnFacts& facts, const ColumnFacts& other) {
  facts.flags |= other.flags;
  facts.kinds |= other.kinds;
  for (const auto& [suggested, extension] : other.extensions)
    keep_least(facts, suggested, extension);
}

bool is_undecided(const ColumnFacts& facts) {
  if (facts.kinds != bit_of(Kind::bytes)) return facts.kinds == 0;
  if (has(facts, ColumnFacts::odd_path)) return true;
  if (has(facts, ColumnFacts::keyed)) return false;
  if (!has(facts, ColumnFacts::binary)) return true;
  if (image_format_of(facts.stem)) return false;
  return !has(facts, role_of(facts.stem) == "image" ? ColumnFacts::image : ColumnFacts::no_image);
}

/// An image that is missing in some rows is not a list: an empty list of files leaves no trace.
bool is_list(const ColumnFacts& facts) {
  return has(facts, ColumnFacts::list) ||
         (has(facts, ColumnFacts::empty_list) && !has(facts, ColumnFacts::binary));
}

/// A list, or a column named `image`, may have other files among its images. But the latter may
/// also hold raw pixels, which now and then begin as a format with a short signature does.
bool holds_images(const ColumnFacts& facts) {
  const bool has_image = has(facts, ColumnFacts::image);
  const bool has_only_images = !has(facts, ColumnFacts::no_image);
  if (role_of(facts.stem) == "image") return has_image || has_only_images;
  if (has_only_images) return has_image || has(facts, ColumnFacts::binary);
  return has_image && has(facts, ColumnFacts::list);
}

std::optional<Kind> common_kind(const ColumnFacts& facts) {
  if (std::has_single_bit(facts.kinds)) {
    const bool is_json =
        (is_list(facts) && !has(facts, ColumnFacts::binary)) || has(facts, ColumnFacts::fraction);
    return is_json ? Kind::json : static_cast<Kind>(std::countr_zero(facts.kinds));
  }
  if (facts.kinds == 0 || facts.kinds >= bit_of(Kind::array) || has(facts, ColumnFacts::binary) ||
      (kind_of(facts.stem) != Kind::bytes && !has(facts, ColumnFacts::untyped)))
    return std::nullopt;
  return is_list(facts) || (facts.kinds & bit_of(Kind::json)) != 0 ? Kind::json : Kind::text;
}

std::string usual_field(const ColumnFacts& facts) {
  const Kind kind = common_kind(facts).value_or(Kind::bytes);
  if (kind == Kind::bytes && has(facts, ColumnFacts::list)) return facts.stem + "_0";
  if (kind == Kind::bytes && has(facts, ColumnFacts::keyed)) return facts.stem;
  if (kind == Kind::bytes && role_of(facts.stem) == "image")
    return image_field_for(facts.stem, "*", facts.may_be_bare);
  return field_for(facts.stem, kind, facts.may_be_bare);
}

}  // namespace shard::row
