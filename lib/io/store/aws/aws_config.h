// AwsConfig: the variables and profiles from which AWS's own tools take their settings.
#pragma once

#include "io/store/http_client.h"

namespace shard::aws {

class AwsConfig {
 public:
  /// Reads `~/.aws/config` and `~/.aws/credentials`. Throws Error if AWS_PROFILE is in neither.
  explicit AwsConfig(Environment variables);

  [[nodiscard]] const Environment& environment() const { return environment_; }
  [[nodiscard]] const std::string& profile() const { return profile_; }
  /// Empty if it is not set. `section` is a profile, or `sso-session NAME`.
  [[nodiscard]] std::string value(const std::string& section, const std::string& name) const;
  /// The variable AWS_NAME, or else the profile's `name`.
  [[nodiscard]] std::string setting(const std::string& name) const;

  [[nodiscard]] std::string region() const;
  /// The endpoint that the user has set for a service such as `s3`, without a final slash. Empty
  /// stands for AWS itself.
  [[nodiscard]] std::string custom_endpoint(const std::string& service) const;
  [[nodiscard]] HttpSettings http_settings() const;

 private:
  void read(const Path& path, bool is_config);

  Environment environment_;
  std::string profile_;
  std::map<std::string, std::map<std::string, std::string>> sections_;
};

/// Such as `sts.eu-west-1.amazonaws.com`.
std::string default_host(std::string_view service, std::string_view region);

}  // namespace shard::aws
