// pugixml builds a tree of all its input, so a long list is cut between two elements and parsed in
// pieces.
#include "formats/xlsx/xml_parts.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <array>
#include <charconv>
#include <optional>

#include "formats/common/text.h"

namespace shard::xlsx {
namespace {

constexpr std::size_t not_found = std::string_view::npos;
constexpr std::size_t piece_bytes = 256 << 10;
constexpr std::size_t max_piece_bytes = 16 << 20;
constexpr std::size_t escape_bytes = 7;
constexpr unsigned parse_flags = pugi::parse_default | pugi::parse_ws_pcdata_single;

std::string_view without_prefix(std::string_view name) { return name.substr(name.find(':') + 1); }

bool ends_name(std::string_view text, std::size_t at) {
  return at < text.size() && std::string_view(" \t\r\n/>").find(text[at]) != not_found;
}

[[noreturn]] void refuse_xml() { throw FormatError("one of its parts is not valid XML"); }

[[noreturn]] void refuse_large_element() {
  throw UnsupportedWorkbook(fmt::format(
      "a row or another element of this workbook is larger than the limit of {} MiB. Save the "
      "table as CSV",
      max_piece_bytes >> 20));
}

struct StartTag {
  std::string prefix;  ///< With its colon.
  std::uint64_t end = 0;
  bool is_empty = false;
};

std::optional<StartTag> start_tag_in(std::string_view text, std::string_view name) {
  for (std::size_t open = text.find('<'); open != not_found;) {
    const std::size_t close = text.find('>', open);
    if (close == not_found) break;
    const std::string_view tag = text.substr(open + 1, close - open);
    const std::string_view full = tag.substr(0, tag.find_first_of(" \t\r\n/>"));
    if (without_prefix(full) == name) {
      return StartTag{std::string(full.substr(0, full.size() - name.size())), close + 1,
                      tag.ends_with("/>")};
    }
    open = text.find('<', close);
  }
  return std::nullopt;
}

std::optional<StartTag> find_start_tag(const PartReader& read, std::string_view name) {
  constexpr std::size_t max_tag_bytes = 16 << 10;
  for (std::uint64_t at = 0;; at += piece_bytes - max_tag_bytes) {
    const std::string text = read(at, piece_bytes);
    std::optional<StartTag> tag = start_tag_in(text, name);
    if (tag) tag->end += at;
    if (tag || text.size() < piece_bytes) return tag;
  }
}

/// Where the last tag that begins with `opening` is, or else 0.
std::size_t last_start_of(std::string_view text, std::string_view opening) {
  std::size_t at = text.rfind(opening);
  while (at != not_found && at > 0 && !ends_name(text, at + opening.size()))
    at = text.rfind(opening, at - 1);
  return at == not_found ? 0 : at;
}

/// Parses the next elements of a list, and advances `at`. Returns false after the last ones.
bool parse_piece(const PartReader& read, std::string_view opening, std::string_view closing,
                 std::uint64_t& at, pugi::xml_document& piece) {
  for (std::size_t wanted = piece_bytes;; wanted *= 2) {
    const std::string text = read(at, wanted);
    const std::size_t list_end = text.find(closing);
    const std::size_t end = list_end != not_found ? list_end : last_start_of(text, opening);
    const bool has_elements = list_end != not_found || end > 0;
    // A cut inside a comment or CDATA does not parse, so the piece grows.
    if (has_elements && piece.load_buffer(text.data(), end, parse_flags | pugi::parse_fragment,
                                          pugi::encoding_utf8)) {
      at += end;
      return list_end == not_found;
    }
    if (text.size() < wanted) refuse_xml();
    if (wanted >= max_piece_bytes) has_elements ? refuse_xml() : refuse_large_element();
  }
}

/// The UTF-16 unit of an escape at the start of `text`.
std::optional<std::int32_t> escaped_unit(std::string_view text) {
  if (text.size() < escape_bytes || !text.starts_with("_x") || text[6] != '_') return std::nullopt;
  std::uint16_t unit = 0;
  if (std::from_chars(&text[2], &text[6], unit, 16).ptr != &text[6]) return std::nullopt;
  return unit;
}

/// Decodes the escape or the surrogate pair at the start of `text`. Returns its length, or 0.
std::size_t append_escaped(std::string& out, std::string_view text) {
  std::int32_t character = escaped_unit(text).value_or(-1);
  std::size_t length = escape_bytes;
  if (character >= 0xD800 && character < 0xDC00) {
    const std::int32_t low = escaped_unit(text.substr(escape_bytes)).value_or(0);
    if (low < 0xDC00 || low > 0xDFFF) return 0;
    character = 0x10000 + ((character - 0xD800) << 10) + (low - 0xDC00);
    length *= 2;
  }
  if (!utf8proc_codepoint_valid(character)) return 0;
  std::array<utf8proc_uint8_t, 4> utf8{};
  out.append(utf8.begin(), utf8.begin() + utf8proc_encode_char(character, utf8.data()));
  return length;
}

void append_unescaped(std::string& out, std::string_view text) {
  for (std::size_t at = text.find("_x"); at != not_found; at = text.find("_x")) {
    out += text.substr(0, at);
    const std::size_t length = append_escaped(out, text.substr(at));
    if (length == 0) out += '_';
    text.remove_prefix(at + std::max<std::size_t>(length, 1));
  }
  out += text;
}

}  // namespace

bool has_name(pugi::xml_node node, std::string_view name) {
  return without_prefix(node.name()) == name;
}

pugi::xml_node child_named(pugi::xml_node node, std::string_view name) {
  return node.find_child([&](pugi::xml_node child) { return has_name(child, name); });
}

std::string_view attribute_named(pugi::xml_node node, std::string_view name) {
  const auto matches = [&](pugi::xml_attribute one) { return without_prefix(one.name()) == name; };
  return node.find_attribute(matches).value();
}

bool for_each_element(const PartReader& read, std::string_view parent, std::string_view child,
                      const std::function<bool(pugi::xml_node)>& visit) {
  const std::optional<StartTag> start = find_start_tag(read, parent);
  if (!start) return false;
  const std::string opening = fmt::format("<{}{}", start->prefix, child);
  const std::string closing = fmt::format("</{}{}", start->prefix, parent);
  std::uint64_t at = start->end;
  for (bool has_more = !start->is_empty; has_more;) {
    pugi::xml_document piece;
    has_more = parse_piece(read, opening, closing, at, piece);
    for (const pugi::xml_node element : piece.children()) {
      if (has_name(element, child) && !visit(element)) return true;
    }
  }
  return true;
}

pugi::xml_document parse_part(const PartReader& read) {
  const std::string text = read(0, max_piece_bytes + 1);
  if (text.size() > max_piece_bytes) refuse_large_element();
  pugi::xml_document document;
  if (!document.load_buffer(text.data(), text.size(), parse_flags)) refuse_xml();
  return document;
}

std::string element_text(pugi::xml_node element) {
  std::string text;
  for (const pugi::xml_node piece : element.children()) append_unescaped(text, piece.value());
  if (!is_utf8(text)) throw FormatError("the text of a cell is not UTF-8");
  return text;
}

std::string string_text(pugi::xml_node item) {
  std::string text;
  for (const pugi::xml_node part : item.children()) {
    if (has_name(part, "t")) text += element_text(part);
    if (has_name(part, "r")) text += element_text(child_named(part, "t"));
  }
  return text;
}

}  // namespace shard::xlsx
