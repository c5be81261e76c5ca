// S3Client: addresses and signs the requests to one bucket, and explains their failures.
#pragma once

#include "io/store/aws/credentials.h"

namespace shard::aws {

struct S3Call {
  std::string method = "GET";
  std::string key{};
  web::Query query{};
  web::Headers headers{};
  Bytes body{};
  std::optional<HttpRange> range{};
  /// The reply is XML. It may be an error or be cut although its status is 200.
  bool expects_xml = false;
};

/// Where the requests to a bucket go.
struct BucketAddress {
  std::string origin;
  std::string path;  ///< Empty if the bucket is part of the host's name.
};
BucketAddress bucket_address(const AwsConfig& config, const std::string& bucket,
                             const std::string& region);

/// Thread-safe. It finds the bucket's region by itself.
class S3Client {
 public:
  S3Client(Url bucket, const AwsConfig& config);

  [[nodiscard]] HttpRequest request_for(S3Call call);
  void start(HttpRequest request, HttpClient::OnReply done) {
    http_.start(std::move(request), std::move(done));
  }
  /// Returns the last reply, whatever its status.
  HttpReply send(HttpRequest request) { return http_.send(std::move(request)); }
  HttpReply call(S3Call s3_call) { return send(request_for(std::move(s3_call))); }
  /// The XML of a reply. Throws StoreError if the call has failed.
  [[nodiscard]] network::XmlElement result_of(const std::string& key, const HttpReply& reply) const;
  [[nodiscard]] StoreError error_of(const std::string& key, const HttpReply& reply) const;
  /// Such as `NoSuchUpload`. Empty if the reply is not one of S3's errors.
  [[nodiscard]] static std::string error_code(const HttpReply& reply);

  [[nodiscard]] Path path_of(const std::string& key) const { return bucket_.child(key).path(); }
  [[nodiscard]] std::string origin() const;

 private:
  HttpTarget target_of(const S3Call& call);
  /// Returns whether it is another than `signed_region`.
  bool learn_region(const HttpReply& reply, const std::string& signed_region);
  [[nodiscard]] std::string region() const;

  Url bucket_;
  AwsConfig config_;
  CredentialChain credentials_;
  HttpClient http_;
  mutable std::mutex mutex_;
  std::string region_;
  std::string credential_source_;
};

}  // namespace shard::aws
