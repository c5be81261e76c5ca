// CredentialChain: finds AWS credentials where AWS's own tools look, and renews them in time.
#pragma once

#include <atomic>
#include <mutex>

#include "io/store/aws/aws_config.h"

namespace shard::aws {

struct Credentials {
  web::AwsKeys keys;  ///< Empty if none were found, and requests go unsigned.
  std::optional<std::time_t> expiry{};
  std::string source{};  ///< For errors, such as `the profile 'dev'`.
};

/// Both are empty if that source is not to be asked.
std::string container_address(const Environment& variables);
std::string instance_endpoint(const AwsConfig& config);

/// Thread-safe.
class CredentialChain {
 public:
  explicit CredentialChain(Environment variables) : variables_(std::move(variables)) {}

  /// May block to renew them. Throws Error if a source is configured but fails. The message never
  /// contains a key.
  Credentials current();
  /// Makes the next current() look again, because a server has called them expired. Does not block.
  void expire() { is_expired_ = true; }

 private:
  Environment variables_;
  std::atomic<bool> is_expired_ = true;
  std::mutex mutex_;
  Credentials credentials_;
  std::optional<std::time_t> renewal_;
  std::exception_ptr failure_;
  std::time_t failed_at_ = 0;
};

}  // namespace shard::aws
