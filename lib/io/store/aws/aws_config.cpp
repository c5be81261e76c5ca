// Reads AWS's profiles. INI libraries know neither their nested settings nor their long tokens.
#include "io/store/aws/aws_config.h"

#include <sstream>

#include "base/message.h"
#include "io/file.h"

namespace shard::aws {
namespace {

std::string without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(" \t\r") + 1));
}

}  // namespace

AwsConfig::AwsConfig(Environment variables)
    : environment_(std::move(variables)),
      profile_(environment_.first_of({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}, "default")) {
  const std::string home = environment_.get("HOME");
  const auto file = [&](const char* variable, const char* usual) {
    const std::string path = environment_.get(variable, usual);
    return path.starts_with("~/") ? home + path.substr(1) : path;
  };
  read(file("AWS_CONFIG_FILE", "~/.aws/config"), true);
  read(file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"), false);
  require_usage(profile_ == "default" || sections_.contains(profile_),
                "AWS_PROFILE is '{}', but AWS's config and credentials files have no such profile. "
                "Add it with `aws configure`, or unset the variable",
                profile_);
}

void AwsConfig::read(const Path& path, bool is_config) {
  if (probe_type(path) != FileType::file) return;
  std::istringstream lines(read_file(path, 16 << 20).value_or(""));
  std::string section;
  std::string parent;  // a setting without a value, whose own follow on indented lines
  for (std::string line; std::getline(lines, line);) {
    const std::string text = without_blanks(line);
    const std::size_t equals = text.find('=');
    if (text.starts_with('[')) {
      section = without_blanks(text.substr(1, text.find(']') - 1));
      if (is_config && section.starts_with("profile ")) section = without_blanks(section.substr(8));
      sections_[section];
      parent.clear();
    } else if (equals != std::string::npos && !text.starts_with('#') && !text.starts_with(';')) {
      const std::string name = ascii_lower(without_blanks(text.substr(0, equals)));
      const std::string content = without_blanks(text.substr(equals + 1));
      if (line[0] != ' ' && line[0] != '\t') parent = content.empty() ? name + '.' : "";
      sections_[section][parent + name] = content;
    }
  }
}

std::string AwsConfig::value(const std::string& section, const std::string& name) const {
  const auto found = sections_.find(section);
  return found != sections_.end() && found->second.contains(name) ? found->second.at(name) : "";
}

std::string AwsConfig::setting(const std::string& name) const {
  return environment_.get("AWS_" + ascii_upper(name), value(profile_, name));
}

std::string AwsConfig::region() const {
  const std::string in_profile = value(profile_, "region");
  return environment_.first_of({"AWS_REGION", "AWS_DEFAULT_REGION"},
                               in_profile.empty() ? "us-east-1" : in_profile);
}

std::string AwsConfig::custom_endpoint(const std::string& service) const {
  const std::string nested = service + ".endpoint_url";
  std::string endpoint =
      environment_.first_of({"AWS_ENDPOINT_URL_" + ascii_upper(service), "AWS_ENDPOINT_URL"});
  for (const std::string& other : {value("services " + value(profile_, "services"), nested),
                                   value(profile_, nested), value(profile_, "endpoint_url")}) {
    if (endpoint.empty()) endpoint = other;
  }
  while (endpoint.ends_with('/')) endpoint.pop_back();
  require_usage(
      endpoint.empty() || endpoint.starts_with("http://") || endpoint.starts_with("https://"),
      "AWS_ENDPOINT_URL, or the profile's endpoint_url, must start with https:// or http://");
  return endpoint;
}

HttpSettings AwsConfig::http_settings() const {
  HttpSettings settings = HttpSettings::from(environment_);
  if (std::string bundle = setting("ca_bundle"); !bundle.empty())
    settings.ca_file = std::move(bundle);
  return settings;
}

std::string default_host(std::string_view service, std::string_view region) {
  return fmt::format("{}.{}.amazonaws.com{}", service, region,
                     region.starts_with("cn-") ? ".cn" : "");
}

}  // namespace shard::aws
