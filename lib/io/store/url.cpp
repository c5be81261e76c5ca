// Parses URLs, and keeps their secrets apart from them.
#include "io/store/url.h"

#include <fcntl.h>
#include <pthread.h>

#include <array>
#include <map>
#include <mutex>

#include "base/message.h"
#include "base/wording.h"
#include "formats/web/uri.h"
#include "io/file.h"

namespace shard {
namespace {

constexpr std::array<std::string_view, 4> scheme_names{"s3", "http", "https", "hf"};

/// Empty for a local path.
std::string_view scheme_of(std::string_view path) {
  const auto fits = [](char c) { return is_ascii_alnum(c) || c == '+' || c == '-' || c == '.'; };
  const std::string_view scheme(path.begin(), std::ranges::find_if_not(path, fits));
  const std::string_view rest = path.substr(scheme.size());
  if (scheme.empty() || !rest.starts_with(":/")) return {};
  // A folder whose name ends in a colon is rare, but legal.
  FileStatus status;
  const bool is_folder = !rest.starts_with("://") &&
                         os().examine(AT_FDCWD, (std::string(scheme) + ':').c_str(), status) == 0 &&
                         status.type == FileType::folder;
  return is_folder ? std::string_view() : scheme;
}

std::vector<std::string> parts_of(std::string_view text) {
  std::vector<std::string> parts;
  for (const Path& part : Path(text).relative_path()) {
    if (part == ".." && parts.size() > 1) {
      parts.pop_back();
    } else if (!part.empty() && part != "." && part != "..") {
      parts.push_back(part);
    }
  }
  return parts;
}

bool is_valid_root(UrlScheme scheme, const std::string& root) {
  const char* marks = scheme == UrlScheme::s3 ? "" : scheme == UrlScheme::hub ? "/@%" : ":[]";
  return !root.empty() && web::percent_encode(root, marks) == root &&
         (scheme != UrlScheme::hub ||
          (root.starts_with("datasets/") && std::ranges::count(root, '/') == 2));
}

struct SecretTable {
  std::mutex mutex;
  std::map<std::string, UrlSecrets> by_path;
};

SecretTable& secret_table() {
  static auto* const table = [] {
    pthread_atfork([] { secret_table().mutex.lock(); }, [] { secret_table().mutex.unlock(); },
                   [] { secret_table().mutex.unlock(); });
    return new SecretTable;
  }();
  return *table;
}

/// Takes them out of `address`, which starts with its scheme.
UrlSecrets cut_secrets(std::string& address) {
  UrlSecrets secrets;
  const std::size_t host =
      std::min(address.find_first_not_of('/', address.find(':') + 1), address.size());
  const std::size_t end = std::min(address.find_first_of("/?#", host), address.size());
  const std::string_view authority = std::string_view(address).substr(host, end - host);
  // What follows a colon is a port, or else a password with a character that was not escaped.
  const bool is_cut = authority.find(':') != std::string_view::npos && !authority.ends_with(']') &&
                      authority.find('@') == std::string_view::npos &&
                      !parse_unsigned(authority.substr(authority.rfind(':') + 1));
  if (const std::size_t at = is_cut ? address.find('@', end) : address.rfind('@', end);
      at != std::string::npos && at >= host) {
    secrets.user_and_password = web::percent_encode(address.substr(host, at - host), ":%");
    address.erase(host, at + 1 - host);
  }
  if (const std::size_t mark = address.find('?'); mark != std::string::npos) {
    secrets.query = address.substr(mark + 1);
    address.erase(mark);
  }
  return secrets;
}

/// `address` starts with its scheme.
std::string take_secrets(std::string address) {
  UrlSecrets secrets = cut_secrets(address);
  if (secrets.query.empty() && secrets.user_and_password.empty()) return address;
  // A pattern's secrets are for its folder.
  const std::size_t brace = address.find('{');
  const Path scope =
      brace == std::string::npos ? address : address.substr(0, address.rfind('/', brace));
  const std::scoped_lock lock(secret_table().mutex);
  secret_table().by_path[(scope.lexically_normal() / "").native()] = std::move(secrets);
  return address;
}

}  // namespace

bool is_url(const Path& path) { return !scheme_of(path.native()).empty(); }

std::optional<Url> Url::parse(const Path& path) {
  const std::string name = ascii_lower(scheme_of(path.native()));
  if (name.empty()) return std::nullopt;
  const auto* known = std::ranges::find(scheme_names, name);
  const auto shown = [&] {
    std::string address = path;
    cut_secrets(address);
    return address;
  };
  if (known == scheme_names.end()) {
    throw_usage_error(
        shown(),
        "this kind of URL is not supported. Use s3://, https:// or hf://. For another "
        "store with an S3 interface, such as Google Cloud Storage, use s3:// and set "
        "AWS_ENDPOINT_URL. If you mean a local folder, put ./ before the name");
  }
  Url url{static_cast<UrlScheme>(known - scheme_names.begin())};
  const std::vector<std::string> parts = parts_of(path.native().substr(name.size() + 1));
  const std::size_t in_root =
      std::min<std::size_t>(url.scheme == UrlScheme::hub ? 3 : 1, parts.size());
  url.root = joined(std::span(parts).first(in_root), "/");
  url.key = joined(std::span(parts).subspan(in_root), "/");
  if (is_valid_root(url.scheme, url.root)) return url;
  throw_usage_error(shown(),
                    fmt::format("this URL is not valid. Write it as {}",
                                url.scheme == UrlScheme::s3    ? "s3://BUCKET/PATH"
                                : url.scheme == UrlScheme::hub ? "hf://datasets/OWNER/NAME/PATH"
                                                               : name + "://HOST/PATH"));
}

Path Url::path() const {
  return fmt::format("{}://{}{}{}", scheme_names.at(static_cast<std::size_t>(scheme)), root,
                     key.empty() ? "" : "/", key);
}

Url Url::child(std::string_view name) const { return {scheme, root, prefix().append(name)}; }

bool stays_in_folder(std::string_view relative) {
  const std::string framed = fmt::format("/{}/", relative);
  return std::ranges::none_of(
             std::array{"//", "/./", "/../"},
             [&](const char* part) { return framed.find(part) != std::string::npos; }) &&
         relative.find('\0') == std::string_view::npos;
}

std::string without_secrets(std::string_view argument) {
  std::string result;
  // webdataset joins addresses with `::`.
  for (std::size_t start = 0; start <= argument.size();) {
    const std::size_t end = std::min(argument.find("::http", start), argument.size());
    const std::string_view part = argument.substr(start, end - start);
    const std::size_t url = part.starts_with("--") ? part.find('=') + 1 : 0;
    const bool is_http = ascii_lower(scheme_of(part.substr(url))).starts_with("http");
    result.append(start > 0 ? "::" : "").append(is_http ? part.substr(0, url) : part);
    if (is_http) result += take_secrets(std::string(part.substr(url)));
    start = end + 2;
  }
  return result;
}

Path accept_path(const Path& path) {
  if (!is_url(path)) return path;
  return Url::parse(without_secrets(path.native())).value().path();
}

UrlSecrets secrets_for(const Url& url) {
  const std::scoped_lock lock(secret_table().mutex);
  const std::map<std::string, UrlSecrets>& table = secret_table().by_path;
  for (Path path = url.path().lexically_normal(); !table.empty() && path.has_parent_path();
       path = path.parent_path()) {
    if (const auto found = table.find(path / ""); found != table.end()) return found->second;
  }
  return {};
}

}  // namespace shard
