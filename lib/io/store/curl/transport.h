// The network component's two parts.
#pragma once

#include "io/store/network.h"

namespace shard::network {

Transport& make_curl_transport(unsigned max_threads);
std::optional<XmlElement> parse_with_expat(std::string_view text);

}  // namespace shard::network
