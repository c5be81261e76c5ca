// Reads the settings for HTTP from the environment, and turns replies into outcomes and errors.
#include "base/message.h"
#include "base/wording.h"
#include "io/file.h"
#include "io/store/http_client.h"

namespace shard {
namespace {

/// A wheel's libcurl was built on another system, and does not know where this one keeps them.
std::string system_ca_file() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (probe_type(path) == FileType::file) return path;
  }
  return {};
}

StoreError changed_error(const Path& name) {
  return {StoreFault::changed, name,
          "this object was replaced while it was being read. Wait until it is complete, then run "
          "the command again"};
}

}  // namespace

HttpSettings HttpSettings::from(const Environment& environment) {
  HttpSettings settings;
  const auto number = [&](const char* name, double usual, double least) {
    const std::string text = environment.get(name);
    const double value = text.empty() ? usual : parse_decimal(text).value_or(0);
    require_usage(value >= least && value <= 1e6,
                  "{} must be a number from {} to 1000000, not '{}'", name, least, text);
    return value;
  };
  settings.max_attempts =
      static_cast<unsigned>(number("AWS_MAX_ATTEMPTS", settings.max_attempts, 1));
  settings.silence_seconds = number("SHARDPACK_HTTP_TIMEOUT", settings.silence_seconds, 0.1);
  settings.ca_file = environment.first_of({"SSL_CERT_FILE", "CURL_CA_BUNDLE"}, system_ca_file());
  return settings;
}

StoreError reply_error(const Path& name, const HttpReply& reply, const std::string& detail,
                       std::string_view denied_advice) {
  const std::string said =
      fmt::format("(HTTP {}{}{})", reply.status, detail.empty() ? "" : ", ", clipped(detail, 300));
  const auto error = [&](StoreFault fault, std::string_view what, std::string_view advice) {
    return StoreError(fault, name, fmt::format("{} {}. {}", what, said, advice));
  };
  if (reply.status == 412) return changed_error(name);
  if (reply.status == 404 || reply.status == 410)
    return error(StoreFault::missing, "this object does not exist", "Check the URL");
  if (reply.status == 401 || reply.status == 403)
    return error(StoreFault::denied, "access was denied", denied_advice);
  if (reply.is_throttled()) {
    return error(StoreFault::other,
                 fmt::format("the server was still throttling requests after {}",
                             counted(reply.attempts, "attempt")),
                 "Try again later, or with fewer processes at once");
  }
  if (reply.status >= 500 && reply.status != 501) {
    return error(StoreFault::other, "the server failed " + counted(reply.attempts, "time"),
                 "Try again later");
  }
  return error(StoreFault::rejected, "the server refused the request",
               "Check the URL, and the server's log if you have access to it");
}

ReadOutcome read_outcome(const Path& name, const std::string& version, const HttpReply& reply,
                         const std::function<StoreError()>& explain) {
  if (reply.status == 416) return {};  // the range starts at or after the end
  if (!reply.is_ok()) return {.failure = std::make_exception_ptr(explain())};
  const ObjectInfo info{FileType::file, reply.object_bytes, reply.version()};
  // Some stores ignore If-Match.
  const ObjectInfo wanted{FileType::file, info.size, version};
  if (!version.empty() && info.as_status().stamp != wanted.as_status().stamp)
    return {.failure = std::make_exception_ptr(changed_error(name))};
  return {reply.range_bytes, info};
}

}  // namespace shard
