// Builds the canonical request, and signs it.
#include "formats/web/sigv4.h"

#include <fmt/format.h>

#include <array>

#include "formats/web/hashes.h"
#include "formats/web/uri.h"

namespace shard::web {

std::string encode_query(const Query& query) {
  std::string text;
  for (const auto& [name, value] : query)
    text += (text.empty() ? "" : "&") + percent_encode(name) + '=' + percent_encode(value);
  return text;
}

void sign(const RequestToSign& request, const AwsKeys& keys, Headers& headers) {
  std::tm utc{};
  gmtime_r(&request.time, &utc);
  std::array<char, 32> stamp{};
  const std::string_view time(stamp.data(),
                              std::strftime(stamp.data(), stamp.size(), "%Y%m%dT%H%M%SZ", &utc));
  headers["x-amz-date"] = time;
  headers["x-amz-content-sha256"] = request.payload_hash;
  if (!keys.token.empty()) headers["x-amz-security-token"] = keys.token;

  std::string lines;
  std::string names;
  for (const auto& [name, value] : headers) {
    lines += name + ':' + value + '\n';
    names += (names.empty() ? "" : ";") + name;
  }
  const std::string canonical = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, request.path,
                                            request.query, lines, names, request.payload_hash);
  std::string key = "AWS4" + keys.secret;
  std::string scope;
  for (const std::string_view part :
       {time.substr(0, 8), request.region, request.service, std::string_view("aws4_request")}) {
    key = hmac_sha256(key, part);
    scope.append(scope.empty() ? "" : "/").append(part);
  }
  const std::string signature = to_hex(hmac_sha256(
      key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, sha256_hex(canonical))));
  headers["authorization"] =
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", keys.id,
                  scope, names, signature);
}

}  // namespace shard::web
