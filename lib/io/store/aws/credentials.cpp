// The sources of AWS credentials, in botocore's order.
#include "io/store/aws/credentials.h"

#include <cstdio>
#include <cstring>

#include "base/message.h"
#include "formats/json/tree.h"
#include "formats/web/hashes.h"
#include "formats/web/uri.h"
#include "io/file.h"

namespace shard::aws {
namespace {

constexpr std::size_t max_credential_bytes = 1 << 20;
constexpr unsigned max_chained_roles = 8;
constexpr std::time_t failure_memory_seconds = 3;
constexpr std::time_t early_renewal_seconds = 900;

[[noreturn]] void throw_no_credentials(const std::string& source, const std::string& why) {
  throw Error(ErrorKind::io, {},
              fmt::format("cannot get AWS credentials from {}: {}", source, why));
}

/// As in `2026-01-31T12:00:00Z`, with any fraction and zone.
std::optional<std::time_t> parse_expiry(const std::string& text) {
  std::tm fields{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr) return std::nullopt;
  std::tm zone{};
  strptime(rest + std::strspn(rest, ".0123456789"), "%z", &zone);
  return timegm(&fields) - zone.tm_gmtoff;
}

Credentials require_keys(Credentials found) {
  if (!found.keys.id.empty() && !found.keys.secret.empty()) return found;
  throw_no_credentials(found.source, "it must give both an access key ID and a secret access key");
}

/// The reply of a process, a container's agent or an instance.
Credentials from_json(const std::string& text, const std::string& source) {
  const json::JsonTree tree = json::parse_tree(text);
  const auto field = [&](const char* name) { return json::text_of(json::member(tree, name)); };
  const std::string token = field("SessionToken").empty() ? field("Token") : field("SessionToken");
  return require_keys({{field("AccessKeyId"), field("SecretAccessKey"), token},
                       parse_expiry(field("Expiration")),
                       source});
}

std::string read_token(const std::string& path, const std::string& source) {
  const std::optional<std::string> token = read_file(path, max_credential_bytes);
  if (!token) throw_no_credentials(source, "its token file " + path + " does not exist");
  return token->substr(0, token->find_last_not_of("\r\n ") + 1);
}

class CredentialFinder {
 public:
  explicit CredentialFinder(const AwsConfig& config)
      : config_(config), variables_(config.environment()) {}

  Credentials find() {
    if (std::optional<Credentials> found = from_variables()) return *found;
    const bool has_own_role = !config_.value(config_.profile(), "role_arn").empty();
    if (const std::string file = variables_.get("AWS_WEB_IDENTITY_TOKEN_FILE");
        !file.empty() && !has_own_role) {
      return from_web_identity(variables_.get("AWS_ROLE_ARN"), file);
    }
    if (std::optional<Credentials> found = from_profile(config_.profile(), 0)) return *found;
    if (std::optional<Credentials> found = from_container()) return *found;
    return from_instance().value_or(Credentials());
  }

 private:
  [[nodiscard]] std::optional<Credentials> from_variables() const {
    const web::AwsKeys keys{variables_.get("AWS_ACCESS_KEY_ID"),
                            variables_.get("AWS_SECRET_ACCESS_KEY"),
                            variables_.first_of({"AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"})};
    if (keys.id.empty()) return std::nullopt;
    return require_keys({keys, {}, "the environment (AWS_ACCESS_KEY_ID)"});
  }

  std::optional<Credentials> from_profile(const std::string& profile, unsigned depth) {
    const auto value = [&](const char* name) { return config_.value(profile, name); };
    const std::string source = fmt::format("the profile '{}'", profile);
    const web::AwsKeys keys{value("aws_access_key_id"), value("aws_secret_access_key"),
                            value("aws_session_token")};
    // A profile may be its own source_profile.
    if (!value("role_arn").empty() && (depth == 0 || keys.id.empty())) {
      if (const std::string file = value("web_identity_token_file"); !file.empty())
        return from_web_identity(value("role_arn"), file);
      return from_role(profile, source, depth);
    }
    if (!value("sso_account_id").empty()) return from_sso(profile, source);
    if (!keys.id.empty()) return require_keys({keys, {}, source});
    if (value("credential_process").empty()) return std::nullopt;
    return from_process(value("credential_process"), "the credential_process of " + source);
  }

  static Credentials from_process(const std::string& command, const std::string& source) {
    std::FILE* pipe = popen(command.c_str(), "re");
    if (pipe == nullptr) throw_no_credentials(source, error_text(errno));
    std::string output(max_credential_bytes, '\0');
    output.resize(std::fread(output.data(), 1, output.size(), pipe));
    // It is -1 in a program that ignores SIGCHLD.
    if (pclose(pipe) > 0) throw_no_credentials(source, "the command failed. Run it to see why");
    return from_json(output, source);
  }

  Credentials from_role(const std::string& profile, const std::string& source, unsigned depth) {
    const auto value = [&](const char* name) { return config_.value(profile, name); };
    if (!value("mfa_serial").empty() || depth >= max_chained_roles) {
      throw_no_credentials(
          source,
          "it needs a code from a device, or its source_profile forms a loop. Run "
          "`aws configure export-credentials --format env`, and set those variables");
    }
    const std::string kind = value("credential_source");
    const std::optional<Credentials> own = kind == "Environment"    ? from_variables()
                                           : kind == "EcsContainer" ? from_container()
                                           : kind == "Ec2InstanceMetadata"
                                               ? from_instance()
                                               : from_profile(value("source_profile"), depth + 1);
    if (!own) throw_no_credentials(source, "its source_profile or credential_source gives none");
    web::Query form{{"Action", "AssumeRole"}, {"RoleArn", value("role_arn")}};
    for (const auto& [name, parameter] :
         {std::pair("external_id", "ExternalId"), std::pair("duration_seconds", "DurationSeconds"),
          std::pair("role_session_name", "RoleSessionName")}) {
      if (!value(name).empty()) form[parameter] = value(name);
    }
    return ask_sts(std::move(form), &own->keys, source);
  }

  Credentials from_web_identity(const std::string& role, const std::string& token_file) {
    const std::string source = "the web identity for the role " + role;
    return ask_sts({{"Action", "AssumeRoleWithWebIdentity"},
                    {"RoleArn", role},
                    {"WebIdentityToken", read_token(token_file, source)}},
                   nullptr, source);
  }

  [[nodiscard]] std::string endpoint_of(const std::string& service, const std::string& host) const {
    const std::string custom = config_.custom_endpoint(service);
    return custom.empty() ? "https://" + host : web::origin_of(custom);
  }

  Credentials ask_sts(web::Query form, const web::AwsKeys* keys, const std::string& source) {
    form.emplace("Version", "2011-06-15");
    form.emplace("RoleSessionName", variables_.get("AWS_ROLE_SESSION_NAME", "shardpack"));
    const std::string body = web::encode_query(form);
    const std::string region = config_.region();
    const std::string endpoint = endpoint_of("sts", default_host("sts", region));
    HttpTarget target{endpoint + '/',
                      {{"content-type", "application/x-www-form-urlencoded"},
                       {"host", endpoint.substr(endpoint.find("://") + 3)}}};
    if (keys != nullptr) {
      web::sign({"POST", "/", "", web::sha256_hex(body), region, "sts", std::time(nullptr)}, *keys,
                target.headers);
    }
    const HttpReply reply = fetch(config_.http_settings(), "POST", target, source, body);
    const auto root = network::component().parse_xml(reply.body).value_or(network::XmlElement());
    if (!reply.is_ok()) {
      throw_no_credentials(
          source, fmt::format("STS answered HTTP {} {}. Check the role and who may assume it",
                              reply.status, clipped(root["Error"]["Code"].text, 100)));
    }
    const std::string result = form.at("Action") + "Result";
    const network::XmlElement& found = root[result]["Credentials"];
    return require_keys(
        {{found["AccessKeyId"].text, found["SecretAccessKey"].text, found["SessionToken"].text},
         parse_expiry(found["Expiration"].text),
         source});
  }

  Credentials from_sso(const std::string& profile, const std::string& source) {
    const std::string session = config_.value(profile, "sso_session");
    const std::string section = session.empty() ? profile : "sso-session " + session;
    const std::string cache = fmt::format(
        "{}/.aws/sso/cache/{}.json", variables_.get("HOME"),
        web::sha1_hex(session.empty() ? config_.value(section, "sso_start_url") : session));
    const std::string token = json::text_of(json::member(
        json::parse_tree(read_file(cache, max_credential_bytes).value_or("")), "accessToken"));
    const char* logged_out = "you are not logged in, or no longer. Run `aws sso login`";
    if (token.empty()) throw_no_credentials(source, logged_out);
    const std::string address = fmt::format(
        "{}/federation/credentials?{}",
        endpoint_of("sso", default_host("portal.sso", config_.value(section, "sso_region"))),
        web::encode_query({{"account_id", config_.value(profile, "sso_account_id")},
                           {"role_name", config_.value(profile, "sso_role_name")}}));
    const HttpReply reply = fetch(config_.http_settings(), "GET",
                                  {address, {{"x-amz-sso_bearer_token", token}}}, source);
    if (reply.status == 401) throw_no_credentials(source, logged_out);
    const json::JsonTree tree = json::parse_tree(body_of(reply, source));
    const auto field = [&](const char* name) {
      return json::text_of(json::member(json::member(tree, "roleCredentials"), name));
    };
    return require_keys({{field("accessKeyId"), field("secretAccessKey"), field("sessionToken")},
                         parse_unsigned(field("expiration")).value_or(0) / 1000,
                         source});
  }

  [[nodiscard]] std::optional<Credentials> from_container() const {
    const std::string source = "the container's agent";
    const std::string address = container_address(variables_);
    if (address.empty()) return std::nullopt;
    const std::string file = variables_.get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    const std::string token = file.empty() ? variables_.get("AWS_CONTAINER_AUTHORIZATION_TOKEN")
                                           : read_token(file, source);
    HttpTarget target{address};
    if (!token.empty()) target.headers["authorization"] = token;
    return from_json(body_of(fetch(nearby(5), "GET", target, source), source), source);
  }

  [[nodiscard]] std::optional<Credentials> from_instance() const {
    const std::string source = "the instance's role";
    const std::string endpoint = instance_endpoint(config_);
    if (endpoint.empty()) return std::nullopt;
    HttpReply session;
    try {
      session =
          fetch(nearby(2), "PUT",
                {endpoint + "/latest/api/token", {{"x-aws-ec2-metadata-token-ttl-seconds", "60"}}},
                source);
    } catch (const Error&) {
      return std::nullopt;  // this is not an EC2 instance
    }
    if (!session.is_ok()) return std::nullopt;
    HttpTarget target{endpoint + "/latest/meta-data/iam/security-credentials/",
                      {{"x-aws-ec2-metadata-token", session.body}}};
    const HttpReply role = fetch(nearby(5), "GET", target, source);
    if (role.status == 404) return std::nullopt;
    target.address +=
        web::percent_encode(body_of(role, source).substr(0, role.body.find('\n')), "+=,@");
    return from_json(body_of(fetch(nearby(5), "GET", target, source), source), source);
  }

  /// For a service on this machine, which answers at once or not at all.
  [[nodiscard]] HttpSettings nearby(unsigned attempts) const {
    return {attempts, 1, false, config_.http_settings().ca_file};
  }

  static HttpReply fetch(HttpSettings settings, const char* method, const HttpTarget& target,
                         const std::string& source, std::string_view body = {}) try {
    return HttpClient(std::move(settings))
        .send({.method = method, .target = [target] { return target; }, .body = as_bytes(body)});
  } catch (const StoreError& error) {
    throw_no_credentials(source, error.what());
  }

  static const std::string& body_of(const HttpReply& reply, const std::string& source) {
    if (!reply.is_ok())
      throw_no_credentials(source, fmt::format("it answered HTTP {}", reply.status));
    return reply.body;
  }

  const AwsConfig& config_;
  const Environment& variables_;
};

}  // namespace

std::string container_address(const Environment& variables) {
  if (const std::string path = variables.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
      !path.empty())
    return "http://169.254.170.2/" + path.substr(path.starts_with('/') ? 1 : 0);
  const std::string address = variables.get("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  const std::string origin = web::origin_of(address);
  const auto is_at = [&](const std::string& host) {
    return origin == "http://" + host || origin.starts_with("http://" + host + ':');
  };
  // The token must not cross a network without encryption.
  require_usage(
      address.empty() || origin.starts_with("https:") ||
          std::ranges::any_of(std::array{"localhost", "127.0.0.1", "[::1]", "169.254.170.2",
                                         "169.254.170.23", "[fd00:ec2::23]"},
                              is_at),
      "AWS_CONTAINER_CREDENTIALS_FULL_URI must use https://, or be on this machine");
  return address;
}

std::string instance_endpoint(const AwsConfig& config) {
  if (ascii_lower(config.environment().get("AWS_EC2_METADATA_DISABLED")) == "true") return {};
  const std::string custom = config.setting("ec2_metadata_service_endpoint");
  return custom.empty() ? "http://169.254.169.254" : web::origin_of(custom);
}

Credentials CredentialChain::current() {
  const std::scoped_lock lock(mutex_);
  const std::time_t now = std::time(nullptr);
  // Otherwise each waiting request would ask a source that is down.
  if (failure_ && now < failed_at_ + failure_memory_seconds) std::rethrow_exception(failure_);
  const bool was_expired = is_expired_.exchange(false);
  if (!was_expired && (!renewal_ || now < *renewal_)) return credentials_;
  const bool are_usable = !was_expired && now < credentials_.expiry;
  try {
    // The files are read again, since another program may keep the keys in them fresh.
    const AwsConfig config(variables_);
    Credentials found = CredentialFinder(config).find();
    if (!found.keys.id.empty() || !are_usable) credentials_ = std::move(found);
  } catch (const Error&) {
    is_expired_ = !are_usable;
    if (!are_usable) {
      failure_ = std::current_exception();
      failed_at_ = std::time(nullptr);
      throw;
    }
  }
  renewal_.reset();
  if (const std::optional<std::time_t> expiry = credentials_.expiry)
    renewal_ = std::max({*expiry - early_renewal_seconds, now + ((*expiry - now) / 2), now + 1});
  return credentials_;
}

}  // namespace shard::aws
