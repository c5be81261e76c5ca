// Formats the replacements, and splices them into the source.
#include "formats/labels/text_editor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "formats/labels/transform.h"

namespace shard::labels {

void TextEditor::replace(std::string_view part, std::string_view text) {
  if (replacements_.size() + text.size() > max_edited_bytes) {
    throw UnsupportedAnnotation(
        fmt::format("the result would exceed the limit of {} MiB", max_edited_bytes >> 20));
  }
  edits_.push_back({static_cast<std::uint32_t>(part.data() - source_.data()),
                    static_cast<std::uint32_t>(part.size()),
                    static_cast<std::uint32_t>(replacements_.size()),
                    static_cast<std::uint32_t>(text.size())});
  replacements_ += text;
}

void TextEditor::put_integer(std::string_view part, double value) {
  replace(part, fmt::format_int(std::llround(value)).c_str());
}

void TextEditor::put_decimal(std::string_view part, double value) {
  const long long signed_thousandths = std::llround(value * 1000);
  const long long thousandths = std::abs(signed_thousandths);
  std::array<char, 32> text{'-'};
  char* end = text.data() + (signed_thousandths < 0 ? 1 : 0);
  end = std::to_chars(end, text.data() + 24, thousandths / 1000).ptr;
  *end++ = '.';
  *end++ = static_cast<char>('0' + (thousandths / 100 % 10));
  if (thousandths % 100 != 0) *end++ = static_cast<char>('0' + (thousandths / 10 % 10));
  if (thousandths % 10 != 0) *end++ = static_cast<char>('0' + (thousandths % 10));
  replace(part, {text.data(), end});
}

std::string TextEditor::finish() && {
  if (!std::ranges::is_sorted(edits_, {}, &Replacement::begin))
    std::ranges::sort(edits_, {}, &Replacement::begin);
  std::string out;
  out.reserve(source_.size() + replacements_.size());
  std::size_t copied = 0;
  for (const Replacement& edit : edits_) {
    out.append(source_.substr(copied, edit.begin - copied));
    out.append(replacements_, edit.new_begin, edit.new_bytes);
    copied = edit.begin + edit.old_bytes;
  }
  return std::move(out.append(source_.substr(copied)));
}

}  // namespace shard::labels
