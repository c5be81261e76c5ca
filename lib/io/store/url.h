// Url: a path that names an object or a folder in S3, on a web server or on the Hugging Face Hub.
#pragma once

#include <optional>

#include "io/readable_file.h"

namespace shard {

enum class UrlScheme : std::uint8_t { s3, http, https, hub };

struct Url {
  UrlScheme scheme = UrlScheme::s3;
  std::string root;  ///< The bucket, `host:port`, or `datasets/OWNER/NAME@REVISION`.
  std::string key;   ///< Has no slash at either end, and is empty for the root.

  /// Nothing for a local path. One slash after the scheme counts too, because Python's pathlib
  /// collapses the two. Throws Error for a URL that is malformed, or has an unknown scheme.
  static std::optional<Url> parse(const Path& path);

  [[nodiscard]] Path path() const;
  [[nodiscard]] Url child(std::string_view name) const;
  /// The key with which those of the objects in this folder start.
  [[nodiscard]] std::string prefix() const { return key.empty() ? key : key + '/'; }
};

/// Whether the path starts with any scheme, known or not.
bool is_url(const Path& path);

/// Whether an object's name, relative to a folder, has no empty part, `.` or `..`.
bool stays_in_folder(std::string_view relative);

/// Checks a path that a user gave, and returns it as the rest of the code needs it. The query and
/// the password of an HTTP address are taken out, so that no message or report can show them. They
/// are kept for this process's requests to that address and those below it.
Path accept_path(const Path& path);
/// Does that to any HTTP addresses in a command-line argument, and checks nothing.
std::string without_secrets(std::string_view argument);

/// What accept_path() took out.
struct UrlSecrets {
  std::string user_and_password;
  std::string query;
};
UrlSecrets secrets_for(const Url& url);

}  // namespace shard
