// HttpClient: sends requests to one service, retries them, and slows down when it is throttled.
#pragma once

#include "io/store/environment.h"
#include "io/store/network.h"
#include "io/store/store.h"

namespace shard {

struct HttpTarget {
  std::string address;
  web::Headers headers{};  ///< They follow a redirect only within the same origin.
};

struct HttpReply {
  int status = 0;
  web::Headers headers;
  std::string body;     ///< Unless it went into the request's `range`.
  std::string address;  ///< After any redirects. It may be signed, so never show it.
  unsigned attempts = 0;
  /// For a range: how many bytes came, and the size of the whole object.
  std::size_t range_bytes = 0;
  std::uint64_t object_bytes = 0;

  [[nodiscard]] bool is_ok() const { return status / 100 == 2; }
  [[nodiscard]] bool is_throttled() const { return status == 503 || status == 429; }
  /// Empty if it is missing.
  [[nodiscard]] std::string header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string() : found->second;
  }
  /// Whether it is a page for browsers, such as the index of a folder.
  [[nodiscard]] bool is_page() const {
    return header("content-type").starts_with("text/html") && !headers.contains("content-range");
  }
  /// What tells one version of the object from another.
  [[nodiscard]] std::string version() const {
    return header(headers.contains("etag") ? "etag" : "last-modified");
  }
};

struct HttpRange {
  std::uint64_t offset = 0;
  std::span<std::byte> into;  ///< If it is empty, the request asks for an empty object.
};

struct HttpRequest {
  std::string method = "GET";
  Path name;  ///< For errors.
  /// Is called before each attempt. It may block, for example to renew credentials.
  std::function<HttpTarget()> target;
  Bytes body{};
  /// A cut reply continues at its offset. If the object changes meanwhile, the status is 412.
  std::optional<HttpRange> range{};
  /// Whether a reply is worth another attempt, besides those whose status says so. Must not block.
  std::function<bool(const HttpReply&)> should_retry{};
  bool follows_redirects = false;
  bool may_be_page = false;  ///< If the reply is_page(), its body is not wanted.
};

struct HttpSettings {
  unsigned max_attempts = 10;  ///< In a row, without a byte of progress.
  double silence_seconds = 30;
  bool uses_proxy = true;
  std::string ca_file;

  /// Throws a usage Error for a variable with a bad value.
  static HttpSettings from(const Environment& environment);
};

/// Thread-safe. Its thread and its requests own what they use, so a process may exit at any time.
class HttpClient {
 public:
  /// For a body that is not a range. A page of a listing has about 1 MB at most.
  static constexpr std::size_t max_reply_bytes = 32 << 20;

  /// Gets the last reply, whatever its status, or else why there is none.
  using OnReply = std::function<void(HttpReply, std::exception_ptr)>;

  /// Throws Error.
  explicit HttpClient(HttpSettings settings);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  /// No request may be in flight.
  ~HttpClient();

  /// Returns at once. `done` is called on another thread, and must not block.
  void start(HttpRequest request, OnReply done);
  /// Waits for the last reply. Throws StoreError if there is none.
  HttpReply send(HttpRequest request);

 private:
  class Scheduler;
  class Attempts;

  std::shared_ptr<Scheduler> scheduler_;
};

/// The error for a reply that has failed, by its status alone. `detail` is the server's own
/// explanation, and `denied_advice` says how to get access.
StoreError reply_error(const Path& name, const HttpReply& reply, const std::string& detail,
                       std::string_view denied_advice);

/// Makes the outcome of a ranged read from its reply, which must be of the `version`, if that is
/// not empty. `explain` gives the error of a reply that has failed.
ReadOutcome read_outcome(const Path& name, const std::string& version, const HttpReply& reply,
                         const std::function<StoreError()>& explain);

}  // namespace shard
