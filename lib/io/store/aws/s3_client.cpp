// Signs S3's requests, and tells its errors apart.
#include "io/store/aws/s3_client.h"

#include <fmt/format.h>

#include <utility>

#include "formats/common/text.h"
#include "formats/web/uri.h"

namespace shard::aws {
namespace {

network::XmlElement xml_of(const HttpReply& reply) {
  return network::component().parse_xml(reply.body).value_or(network::XmlElement());
}

bool says_expired(std::string_view code) {
  return code == "ExpiredToken" || code == "TokenRefreshRequired";
}

}  // namespace

BucketAddress bucket_address(const AwsConfig& config, const std::string& bucket,
                             const std::string& region) {
  const std::string custom = config.custom_endpoint("s3");
  const std::string endpoint = custom.empty() ? "https://" + default_host("s3", region) : custom;
  const std::string style = config.value(config.profile(), "s3.addressing_style");
  // A certificate for *.s3.amazonaws.com does not cover a name with dots.
  const bool fits_host =
      bucket.find_first_of("._") == std::string::npos && bucket == ascii_lower(bucket);
  BucketAddress address{web::origin_of(endpoint)};
  address.path =
      endpoint.substr(std::min(endpoint.find('/', endpoint.find("://") + 3), endpoint.size()));
  if (style == "virtual" || (custom.empty() && fits_host && style != "path")) {
    address.origin.insert(address.origin.find("://") + 3, bucket + '.');
  } else {
    address.path += '/' + bucket;
  }
  return address;
}

S3Client::S3Client(Url bucket, const AwsConfig& config)
    : bucket_(std::move(bucket)),
      config_(config),
      credentials_(config.environment()),
      http_(config.http_settings()),
      region_(config.region()) {}

std::string S3Client::region() const {
  const std::scoped_lock lock(mutex_);
  return region_;
}

std::string S3Client::origin() const {
  return bucket_address(config_, bucket_.root, region()).origin;
}

HttpTarget S3Client::target_of(const S3Call& call) {
  const Credentials credentials = credentials_.current();
  const std::string own_region = region();
  const auto [host, folder] = bucket_address(config_, bucket_.root, own_region);
  const std::string path = call.key.empty() && !folder.empty()
                               ? folder
                               : folder + '/' + web::percent_encode(call.key, "/");
  const std::string query = web::encode_query(call.query);
  HttpTarget target{host + path + (query.empty() ? "" : "?") + query, call.headers};
  target.headers["host"] = host.substr(host.find("://") + 3);
  // Bodies have a CRC32C instead, which is ten times as fast as SHA-256.
  if (!credentials.keys.id.empty()) {
    web::sign({call.method, path, query, "UNSIGNED-PAYLOAD", own_region, "s3", std::time(nullptr)},
              credentials.keys, target.headers);
  }
  const std::scoped_lock lock(mutex_);
  credential_source_ = credentials.source;
  return target;
}

bool S3Client::learn_region(const HttpReply& reply, const std::string& signed_region) {
  std::string named = reply.header("x-amz-bucket-region");
  if (named.empty()) named = xml_of(reply)["Region"].text;
  const auto fits = [](char c) { return is_ascii_alnum(c) || c == '-'; };
  if (named.empty() || named == signed_region || !std::ranges::all_of(named, fits)) return false;
  const std::scoped_lock lock(mutex_);
  region_ = std::move(named);
  return true;
}

HttpRequest S3Client::request_for(S3Call call) {
  HttpRequest request{
      .method = call.method, .name = path_of(call.key), .body = call.body, .range = call.range};
  request.should_retry = [this, expects_xml = call.expects_xml, used_region = region(),
                          has_renewed = false](const HttpReply& reply) mutable {
    if (reply.is_ok()) return expects_xml && is_one_of(xml_of(reply).name, std::array{"", "Error"});
    if (reply.status <= 400 && learn_region(reply, used_region)) {
      used_region = region();
      return true;
    }
    const std::string code = error_code(reply);
    // The reply to HEAD has no body that could say so.
    if ((says_expired(code) || (reply.status == 400 && reply.body.empty())) &&
        !std::exchange(has_renewed, true)) {
      credentials_.expire();
      return true;
    }
    return is_one_of(code, std::array{"RequestTimeout", "BadDigest", "IncompleteBody",
                                      "XAmzContentChecksumMismatch", "InvalidDigest",
                                      "ConditionalRequestConflict"});
  };
  request.target = [this, call = std::move(call)] { return target_of(call); };
  return request;
}

std::string S3Client::error_code(const HttpReply& reply) {
  const network::XmlElement root = xml_of(reply);
  return root.name == "Error" ? root["Code"].text : "";
}

network::XmlElement S3Client::result_of(const std::string& key, const HttpReply& reply) const {
  network::XmlElement root = xml_of(reply);
  if (!reply.is_ok() || root.name == "Error") throw error_of(key, reply);
  if (!root.name.empty()) return root;
  throw StoreError(
      StoreFault::other, path_of(key),
      fmt::format("the reply from {} is not that of an S3 server. Check AWS_ENDPOINT_URL",
                  origin()));
}

StoreError S3Client::error_of(const std::string& key, const HttpReply& reply) const {
  const network::XmlElement root = xml_of(reply);
  const std::string& code = root["Code"].text;
  std::unique_lock lock(mutex_);
  const std::string source = credential_source_;
  lock.unlock();
  const auto error = [&](const std::string& text) {
    return StoreError(StoreFault::other, path_of(key), text);
  };
  if (code == "NoSuchBucket") {
    return error(
        fmt::format("the bucket does not exist at {}. Check its name and AWS_ENDPOINT_URL, "
                    "or create the bucket",
                    origin()));
  }
  if (says_expired(code))
    return error(fmt::format("the credentials from {} have expired. Renew them", source));
  if (is_one_of(code, std::array{"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken",
                                 "InvalidTokenId"})) {
    return error(
        fmt::format("access was denied: {} does not accept the credentials from {} ({}). "
                    "Check the keys and AWS_ENDPOINT_URL",
                    origin(), source, code));
  }
  if (code == "RequestTimeTooSkewed")
    return error("this machine's clock differs too much from the server's. Set the clock");
  if (code == "InvalidObjectState")
    return error("this object is archived. Restore it with `aws s3api restore-object` first");
  if (reply.status / 100 == 3 || code == "AuthorizationHeaderMalformed") {
    return error(
        fmt::format("the bucket is not in the region {}, and the server does not say where "
                    "it is. Set AWS_REGION to the bucket's region",
                    region()));
  }
  // The rest of an error may repeat the request, with its keys.
  const std::string detail = code.empty() ? "" : code + ": " + root["Message"].text;
  return reply_error(
      path_of(key), reply, detail,
      source.empty()
          ? "No AWS credentials were found. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY. If the bucket is public but cannot be listed, use its https:// "
            "address"
          : fmt::format("The credentials came from {}. Reading needs s3:GetObject and "
                        "s3:ListBucket. Writing also needs s3:PutObject, s3:DeleteObject, "
                        "s3:AbortMultipartUpload and s3:ListMultipartUploadParts",
                        source));
}

}  // namespace shard::aws
