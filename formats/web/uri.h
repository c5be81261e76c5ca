// Percent-encoding, and the parts of an HTTP address.
#pragma once

#include <string>
#include <string_view>

namespace shard::web {

/// Encodes every byte but letters, digits, `-._~` and those in `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = {});
/// Decodes a form's value, in which `+` is a space.
std::string form_decode(std::string_view text);

/// `https://host:port` of an absolute address, without a user or a password.
std::string origin_of(std::string_view address);
/// The address that a `Location` or `Link` header of a reply from `base` refers to.
std::string resolve_reference(std::string_view base, std::string_view reference);

}  // namespace shard::web
