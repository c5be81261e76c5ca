// Reads one SQL token after another.
#include "formats/sql/tokens.h"

#include <algorithm>

namespace shard::sql {
namespace {

bool is_word_byte(char c) { return is_ascii_alnum(c) || c == '_' || c == '$' || !is_ascii(c); }

/// Within quotes, a quote is doubled.
void read_quoted(std::string_view text, SqlToken& token) {
  const char closing = text[token.begin] == '[' ? ']' : text[token.begin];
  token.kind = closing == '\'' ? TokenKind::text : TokenKind::word;
  for (token.end = token.begin + 1; token.end < text.size();) {
    const char c = text[token.end++];
    if (c == closing && !text.substr(token.end).starts_with(closing)) return;
    token.end += c == closing ? 1 : 0;
    token.value += c;
  }
}

std::size_t unquoted_bytes(std::string_view rest, TokenKind kind) {
  if (kind == TokenKind::symbol) {
    for (const std::string_view symbol :
         {"->>", "->", "<=", ">=", "<>", "!=", "==", "<<", ">>", "||"}) {
      if (rest.starts_with(symbol)) return symbol.size();
    }
    return 1;
  }
  const auto continues_number = [&](std::size_t at) {
    return rest[at] == '.' ||
           ((rest[at] == '-' || rest[at] == '+') && ascii_lower(rest[at - 1]) == 'e');
  };
  std::size_t size = 1;
  while (size < rest.size() &&
         (is_word_byte(rest[size]) || (kind == TokenKind::number && continues_number(size)))) {
    ++size;
  }
  return size;
}

SqlToken read_token(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  SqlToken token{.begin = at};
  if (std::string_view("'\"`[").find(rest[0]) != std::string_view::npos) {
    read_quoted(text, token);
  } else {
    const bool is_number = is_ascii_digit(rest[rest.size() > 1 && rest[0] == '.' ? 1 : 0]);
    token.kind = is_word_byte(rest[0]) ? TokenKind::word : TokenKind::symbol;
    if (is_number) token.kind = TokenKind::number;
    token.value = rest.substr(0, unquoted_bytes(rest, token.kind));
    token.end = at + token.value.size();
  }
  if (token.kind == TokenKind::word) token.value = ascii_lower(token.value);
  return token;
}

}  // namespace

std::vector<SqlToken> tokenize(std::string_view text) {
  std::vector<SqlToken> tokens;
  for (std::size_t at = 0; (at = text.find_first_not_of(" \t\r\n\f", at)) < text.size();) {
    if (text.substr(at).starts_with("--")) {
      at = text.find('\n', at);
    } else if (text.substr(at).starts_with("/*")) {
      at = std::min(text.find("*/", at + 2), text.size()) + 2;
    } else {
      at = tokens.emplace_back(read_token(text, at)).end;
    }
  }
  tokens.push_back({.begin = text.size(), .end = text.size()});
  return tokens;
}

}  // namespace shard::sql
