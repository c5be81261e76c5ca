// HttpStore: the files of a web server that supports range requests. It cannot list them.
#include <atomic>

#include "base/message.h"
#include "formats/web/uri.h"
#include "io/store/http_client.h"

namespace shard {
namespace {

constexpr std::string_view web_denied_advice =
    "Check that the address is public, or that its signature or password is still valid";

class HttpStore final : public Store {
 public:
  explicit HttpStore(Url root) : root_(std::move(root)) {}

  ObjectInfo status(const std::string& key) override {
    std::optional<StoreError> denied;
    ObjectInfo own = probe(key, denied);
    if (own.type == FileType::file) return own;
    // Many servers answer nothing for a folder. A dataset's two are known by a file that they hold.
    const std::string name = Path(key).filename();
    const Url inside =
        root_.child(key).child(name == ".shardpack" ? "skipped.jsonl" : "manifest.json");
    std::optional<StoreError> ignored;
    const bool may_be_folder =
        !has_served_ || !is_one_of(extension_of(name), std::array{"json", "md", "yaml"});
    if (own.type == FileType::folder ||
        (may_be_folder && probe(inside.key, ignored).type == FileType::file))
      return {FileType::folder};
    // S3 answers 403 for what does not exist, and 400 for what cannot be a bucket's name.
    if (denied && (!has_served_ || !secrets_for(root_.child(key)).query.empty()))
      throw StoreError(*denied);
    return {};
  }

  [[nodiscard]] bool can_list() const override { return false; }

  ListPage list(const ListQuery& query) override {
    throw_usage_error(
        root_.child(query.prefix).path(),
        message("a web server cannot list a folder. Pass a dataset's URL, or name the shards, as "
                "in https://HOST/train-{{000..099}}.tar. To pack loose files, pass <files_from>"));
  }

  void read(ObjectRead read, OnRead done) override {
    const Path name = root_.child(read.key).path();
    client_.start(
        request_for(read.key, {read.offset, read.into}),
        [name, version = std::move(read.version), done = std::move(done)](
            const HttpReply& reply, const std::exception_ptr& failure) {
          done(failure ? ReadOutcome{.failure = failure} : read_outcome(name, version, reply, [&] {
            return reply_error(name, reply, {}, web_denied_advice);
          }));
        });
  }

  [[nodiscard]] std::string describe() const override { return root_.path(); }

 private:
  [[nodiscard]] HttpRequest request_for(const std::string& key, HttpRange range) const {
    const Url url = root_.child(key);
    const auto [user, query] = secrets_for(url);
    // A user may have typed the address with its escapes, or without.
    const std::string address =
        fmt::format("{}://{}{}{}/{}{}{}", url.scheme == UrlScheme::https ? "https" : "http", user,
                    user.empty() ? "" : "@", url.root, web::percent_encode(key, "/%:@!$&'()*+,;="),
                    query.empty() ? "" : "?", query);
    return {.name = url.path(),
            .target = [address] { return HttpTarget{address}; },
            .range = range,
            .follows_redirects = true};
  }

  /// With GET, because a signed address is valid for one method only.
  ObjectInfo probe(const std::string& key, std::optional<StoreError>& denied) {
    std::byte first{};
    HttpRequest request = request_for(key, {0, {&first, 1}});
    request.may_be_page = true;
    const HttpReply reply = client_.send(std::move(request));
    if (reply.is_ok() && reply.is_page()) return {FileType::folder};
    if (reply.is_ok() || reply.status == 416) {
      has_served_ = true;
      return {FileType::file, reply.object_bytes, reply.is_ok() ? reply.version() : ""};
    }
    const StoreError error = reply_error(root_.child(key).path(), reply, {}, web_denied_advice);
    if (error.fault() == StoreFault::denied || reply.status == 400) {
      denied = error;
    } else if (error.fault() != StoreFault::missing) {
      throw StoreError(error);
    }
    return {};
  }

  Url root_;
  HttpClient client_{HttpSettings::from(Environment::current())};
  std::atomic<bool> has_served_ = false;
};

}  // namespace

std::unique_ptr<Store> make_http_store(const Url& root) {
  return std::make_unique<HttpStore>(root);
}

}  // namespace shard
