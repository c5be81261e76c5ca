// AWS Signature Version 4. libcurl has its own, but before 8.19 it signs some names wrongly.
#pragma once

#include <ctime>
#include <map>
#include <string>

namespace shard::web {

/// By lower-case name.
using Headers = std::map<std::string, std::string, std::less<>>;
/// Neither the names nor the values are encoded.
using Query = std::map<std::string, std::string>;

/// Sorted and encoded, without the `?`.
std::string encode_query(const Query& query);

struct AwsKeys {
  std::string id;
  std::string secret;
  std::string token;  ///< Of temporary keys.
};

struct RequestToSign {
  std::string_view method;
  std::string_view path;   ///< Percent-encoded, as it is sent.
  std::string_view query;  ///< From encode_query().
  std::string_view payload_hash;
  std::string_view region;
  std::string_view service;
  std::time_t time = 0;
};

/// Adds `authorization` and the headers that go with it. `headers` must contain `host`, and are all
/// signed.
void sign(const RequestToSign& request, const AwsKeys& keys, Headers& headers);

}  // namespace shard::web
