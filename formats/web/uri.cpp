// Implements percent-encoding, and resolves the references that servers send.
#include "formats/web/uri.h"

#include <fmt/format.h>

#include <charconv>

#include "formats/common/text.h"

namespace shard::web {
namespace {

std::size_t authority_end(std::string_view address) {
  return std::min(address.find_first_of("/?#", address.find("://") + 3), address.size());
}

}  // namespace

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    if (is_ascii_alnum(c) || c == '-' || c == '.' || c == '_' || c == '~' ||
        kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string form_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    if (text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(text.data() + i + 1, text.data() + i + 3, byte, 16).ptr ==
            text.data() + i + 3) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += text[i] == '+' ? ' ' : text[i];
    }
  }
  return decoded;
}

std::string origin_of(std::string_view address) {
  const std::size_t scheme_end = address.find("://");
  if (scheme_end == std::string_view::npos) return {};
  const std::string_view authority =
      address.substr(0, authority_end(address)).substr(scheme_end + 3);
  return ascii_lower(fmt::format("{}://{}", address.substr(0, scheme_end),
                                 authority.substr(authority.rfind('@') + 1)));
}

std::string resolve_reference(std::string_view base, std::string_view reference) {
  const auto after = [&](std::size_t kept) {
    return fmt::format("{}{}", base.substr(0, kept), reference);
  };
  if (reference.find("://") < reference.find_first_of("/?#")) return std::string(reference);
  if (reference.starts_with("//")) return after(base.find(':') + 1);
  if (reference.starts_with('/')) return after(authority_end(base));
  const std::size_t path_end = std::min(base.find('?'), base.size());
  return after(reference.starts_with('?') ? path_end : base.rfind('/', path_end) + 1);
}

}  // namespace shard::web
