// Finds the values of a JSON text by recursive descent.
#include "formats/labels/json_spans.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/common/text.h"
#include "formats/labels/transform.h"

namespace shard::labels {
namespace {

constexpr unsigned max_span_depth = 64;

/// Each take function returns false if the text is not JSON.
class JsonSpanParser {
 public:
  explicit JsonSpanParser(std::string_view text) : text_(text) {
    if (text.starts_with("\xEF\xBB\xBF")) at_ = 3;
    spans_.reserve(std::min(text.size() / 4, max_json_spans));
  }

  std::optional<JsonSpans> parse() && {
    if (!take_value({}, 0)) return std::nullopt;
    skip_blanks();
    return at_ == text_.size() ? std::optional(std::move(spans_)) : std::nullopt;
  }

 private:
  [[nodiscard]] char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  void skip_blanks() {
    while (peek() == ' ' || peek() == '\n' || peek() == '\t' || peek() == '\r') ++at_;
  }

  bool take(char wanted) {
    skip_blanks();
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }

  bool take_rest_of_string() {
    for (; at_ < text_.size() && text_[at_] != '"'; ++at_) at_ += text_[at_] == '\\' ? 1U : 0U;
    return at_++ < text_.size();
  }

  /// A number, or a word such as `null` or `NaN`.
  bool take_word() {
    const std::size_t begin = at_;
    for (char c = peek(); is_ascii_alnum(c) || c == '.' || c == '-' || c == '+'; c = peek()) ++at_;
    return at_ > begin;
  }

  bool take_member(unsigned depth) {
    if (!take('"')) return false;
    const std::size_t begin = at_;
    if (!take_rest_of_string()) return false;
    const std::string_view key = text_.substr(begin, at_ - 1 - begin);
    return take(':') && take_value(key, depth);
  }

  bool take_children(std::size_t parent, char closing, unsigned depth) {
    if (take(closing)) return true;
    do {
      if (!(closing == '}' ? take_member(depth) : take_value({}, depth))) return false;
      ++spans_[parent].children;
    } while (take(','));
    return take(closing);
  }

  bool take_value(std::string_view key, unsigned depth) {
    if (depth > max_span_depth || spans_.size() == max_json_spans) {
      throw UnsupportedAnnotation(fmt::format("it exceeds the limit of {} values or {} levels",
                                              max_json_spans, max_span_depth));
    }
    skip_blanks();
    const std::size_t begin = at_;
    const std::size_t own = spans_.size();
    spans_.push_back({.key = key});
    const char first = peek();
    const bool is_word = first != '{' && first != '[' && first != '"';
    if (is_word ? !take_word() : !take_delimited(own, depth)) return false;
    spans_[own].text = text_.substr(begin, at_ - begin);
    spans_[own].descendants = static_cast<std::uint32_t>(spans_.size() - own - 1);
    return true;
  }

  bool take_delimited(std::size_t own, unsigned depth) {
    const char opening = text_[at_++];
    if (opening == '"') return take_rest_of_string();
    return take_children(own, opening == '{' ? '}' : ']', depth + 1);
  }

  std::string_view text_;
  std::size_t at_ = 0;
  JsonSpans spans_;
};

}  // namespace

bool JsonSpan::is_empty() const {
  return text.empty() || text == "null" || text == "\"\"" ||
         ((is_list() || is_object()) && children == 0);
}

const JsonSpan& JsonSpan::member(std::string_view name) const {
  static constexpr JsonSpan missing;
  const JsonSpan* found = &missing;
  for (const JsonSpan& child : *this) {
    if (child.key == name) found = &child;
  }
  return *found;
}

std::optional<JsonSpans> parse_json_spans(std::string_view text) {
  return JsonSpanParser(text).parse();
}

}  // namespace shard::labels
