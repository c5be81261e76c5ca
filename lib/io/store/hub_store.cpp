// HubStore: a dataset repository on the Hugging Face Hub, at the commit that it had when first
// used.
#include <mutex>

#include "base/message.h"
#include "formats/json/tree.h"
#include "formats/web/uri.h"
#include "io/file.h"
#include "io/store/http_client.h"

namespace shard {
namespace {

std::string hub_token(const Environment& environment) {
  const std::string cache = environment.get("XDG_CACHE_HOME", environment.get("HOME") + "/.cache");
  const std::string file = environment.get(
      "HF_TOKEN_PATH", environment.get("HF_HOME", cache + "/huggingface") + "/token");
  std::string token = environment.get("HF_TOKEN");
  if (token.empty() && probe_type(file) == FileType::file)
    token = read_file(file, 64 << 10).value_or("");
  std::erase_if(token, [](char c) { return c == '\n' || c == '\r' || c == ' '; });
  return token;
}

/// The address in `Link: <ADDRESS>; rel="next"`.
std::string next_link(const HttpReply& reply) {
  const std::string link = reply.header("link");
  const std::size_t end = link.find(">; rel=\"next\"");
  const std::size_t start = link.rfind('<', end);
  if (end == std::string::npos || start == std::string::npos) return {};
  return web::resolve_reference(reply.address, link.substr(start + 1, end - start - 1));
}

/// The Hub allows few requests, so each folder is listed once, and answers all questions about it.
class HubStore final : public Store {
 public:
  HubStore(Url root, const Environment& environment)
      : root_(std::move(root)),
        repository_(root_.root.substr(0, root_.root.find('@'))),
        endpoint_(environment.get("HF_ENDPOINT", "https://huggingface.co")),
        token_(hub_token(environment)),
        client_(HttpSettings::from(environment)) {
    while (endpoint_.ends_with('/')) endpoint_.pop_back();
    if (is_one_of(ascii_lower(environment.get("HF_HUB_OFFLINE")),
                  std::array{"1", "true", "on", "yes"}) &&
        environment.get("HF_ENDPOINT").empty()) {
      throw_usage_error(root_.path(), "HF_HUB_OFFLINE is set. Unset it to read from the Hub");
    }
  }

  ObjectInfo status(const std::string& key) override {
    if (key.empty()) return commit(), ObjectInfo{FileType::folder};
    if (const std::optional<ObjectInfo> info = known(key)) return *info;
    const std::string folder = Path(key).parent_path();
    if (status(folder).type != FileType::folder) return {};
    list({root_.child(folder).prefix()});
    return known(key).value_or(ObjectInfo());
  }

  ListPage list(const ListQuery& query) override {
    if (query.is_recursive) return fetch_page(query);
    const std::scoped_lock listing(listing_mutex_);
    if (const auto found = folders_.find(query.prefix); found != folders_.end())
      return {found->second};
    ListPage all;
    ListQuery next = query;
    do {
      ListPage page = fetch_page(next);
      std::ranges::move(page.objects, std::back_inserter(all.objects));
      next.page = page.next;
    } while (!next.page.empty());
    const std::scoped_lock lock(mutex_);
    folders_[query.prefix] = all.objects;
    return all;
  }

  void read(ObjectRead read, OnRead done) override {
    // The commit fixes the version. It differs from the ETag of the server that has the bytes.
    const Path name = root_.child(read.key).path();
    ObjectInfo info;
    HttpRequest request;
    try {
      info = status(read.key);
      if (info.type != FileType::file)
        throw StoreError(StoreFault::missing, name, "this file does not exist. Check the URL");
      request = request_for(name, fmt::format("{}/{}/resolve/{}/{}", endpoint_, repository_,
                                              commit(), web::percent_encode(read.key, "/")));
    } catch (const Error&) {
      done({.failure = std::current_exception()});
      return;
    }
    request.range = {read.offset, read.into};
    client_.start(std::move(request), [this, name, info, done = std::move(done)](
                                          const HttpReply& reply, std::exception_ptr failure) {
      ReadOutcome outcome =
          failure ? ReadOutcome{.failure = std::move(failure)}
                  : read_outcome(name, {}, reply, [&] { return error_of(name, reply); });
      outcome.info.version = info.version;
      done(outcome);
    });
  }

  [[nodiscard]] std::string describe() const override {
    return "the Hugging Face Hub at " + web::origin_of(endpoint_);
  }

 private:
  std::optional<ObjectInfo> known(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = objects_.find(key); found != objects_.end()) return found->second;
    const bool is_listed = folders_.contains(key.substr(0, key.rfind('/') + 1));
    return is_listed ? std::optional(ObjectInfo()) : std::nullopt;
  }

  [[nodiscard]] HttpRequest request_for(const Path& name, const std::string& address) const {
    HttpTarget target{address};
    if (!token_.empty() && web::origin_of(address) == web::origin_of(endpoint_))
      target.headers["authorization"] = "Bearer " + token_;
    return {.name = name, .target = [target] { return target; }, .follows_redirects = true};
  }

  [[nodiscard]] StoreError error_of(const Path& name, const HttpReply& reply) const {
    const std::string code = reply.header("x-error-code");
    const char* token_advice =
        token_.empty() ? "set HF_TOKEN to an access token" : "check that your token may read it";
    const auto error = [&](std::string_view text) {
      return StoreError(StoreFault::other, name, fmt::format("{}, {}", text, token_advice));
    };
    if (code == "GatedRepo")
      return error("this dataset is gated. Accept its terms on its page. Then");
    if (code == "RepoNotFound" || reply.status == 401)
      return error("this dataset does not exist, or is private. Check its name. If it is private");
    if (code == "RevisionNotFound") {
      return {StoreFault::other, name,
              "this dataset has no such branch, tag or commit. Check the name after the @, and "
              "write a slash in it as %2F"};
    }
    return reply_error(name, reply, code, fmt::format("To get access, {}", token_advice));
  }

  json::JsonTree fetch_json(const Path& name, const std::string& address, std::string* next) {
    const HttpReply reply = client_.send(request_for(name, address));
    if (!reply.is_ok()) throw error_of(name, reply);
    if (next != nullptr) *next = next_link(reply);
    return json::parse_tree(reply.body);
  }

  [[noreturn]] void refuse_reply() const {
    throw StoreError(StoreFault::other, root_.path(),
                     "the reply is not that of the Hugging Face Hub. Check HF_ENDPOINT");
  }

  std::string commit() {
    const std::scoped_lock lock(commit_mutex_);
    if (!commit_.empty()) return commit_;
    const std::size_t at = root_.root.find('@');
    const std::string address =
        fmt::format("{}/api/{}/revision/{}?expand=sha", endpoint_, repository_,
                    at == std::string::npos ? "main" : root_.root.substr(at + 1));
    commit_ = web::percent_encode(
        json::text_of(json::member(fetch_json(root_.path(), address, nullptr), "sha")));
    if (commit_.empty()) refuse_reply();
    return commit_;
  }

  ListPage fetch_page(const ListQuery& query) {
    const std::string folder = Path(query.prefix).parent_path();
    const std::string first = fmt::format("{}/api/{}/tree/{}{}{}?recursive={}", endpoint_,
                                          repository_, commit(), folder.empty() ? "" : "/",
                                          web::percent_encode(folder, "/"), query.is_recursive);
    ListPage page;
    const json::JsonTree entries =
        fetch_json(root_.child(folder).path(), query.page.empty() ? first : query.page, &page.next);
    if (!entries.is_array() || (!page.next.empty() && page.next == query.page)) refuse_reply();
    for (const json::JsonTree& entry : entries) {
      const bool is_folder = json::member(entry, "type") == "directory";
      const auto size = parse_unsigned(json::text_of(json::member(entry, "size")));
      std::string key = json::text_of(json::member(entry, "path"));
      if (!key.starts_with(query.prefix) || (!is_folder && !size)) refuse_reply();
      if (is_folder && query.is_recursive) continue;
      page.objects.push_back({std::move(key),
                              {is_folder ? FileType::folder : FileType::file, size.value_or(0),
                               json::text_of(json::member(entry, "oid"))}});
    }
    const std::scoped_lock lock(mutex_);
    for (const ListedObject& object : page.objects) objects_[object.key] = object.info;
    return page;
  }

  Url root_;
  std::string repository_;  ///< `datasets/OWNER/NAME`
  std::string endpoint_;
  std::string token_;
  HttpClient client_;

  std::mutex commit_mutex_;
  std::string commit_;
  std::mutex listing_mutex_;  ///< Held while a folder is fetched, so that it is fetched once.
  std::mutex mutex_;
  std::map<std::string, ObjectInfo> objects_;
  /// By prefix. Changing it needs both mutexes.
  std::map<std::string, std::vector<ListedObject>> folders_;
};

}  // namespace

std::unique_ptr<Store> make_hub_store(const Url& root) {
  return std::make_unique<HubStore>(root, Environment::current());
}

}  // namespace shard
