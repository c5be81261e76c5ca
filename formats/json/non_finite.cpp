// Finds NaN, Infinity and -Infinity outside the strings of a JSON text.
#include "formats/json/non_finite.h"

#include <algorithm>

#include "formats/json/inspect.h"

namespace shard::json {

std::size_t NonFiniteReplacer::append(std::string& out, std::string_view piece, bool is_last) {
  const std::size_t end = piece.size() - (is_last ? 0 : std::min(piece.size(), words[2].size()));
  std::size_t copied = 0;
  std::size_t at = 0;
  for (; at < end; ++at) {
    const char c = piece[at];
    if (c == '\\') ++at;
    if (c == '"') in_string_ = !in_string_;
    if (in_string_ || (c != 'N' && c != 'I' && c != '-')) continue;
    const std::size_t word = c == 'N' ? 0 : c == 'I' ? 1 : 2;
    if (!piece.substr(at).starts_with(words.at(word))) continue;
    out.append(piece.substr(copied, at - copied)).append(replacements_.at(word));
    copied = at + words.at(word).size();
    at = copied - 1;
  }
  at = std::min(at, piece.size());
  out.append(piece.substr(copied, at - copied));
  return at;
}

std::string replace_non_finite(std::string_view text, std::string_view replacement) {
  std::string out;
  NonFiniteReplacer({replacement, replacement, replacement}).append(out, text, true);
  return out;
}

}  // namespace shard::json
