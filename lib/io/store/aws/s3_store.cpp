// S3Store: a bucket of Amazon S3, or of a store with the same interface.
#include <fmt/format.h>

#include <utility>

#include "formats/common/crc32c.h"
#include "formats/common/text.h"
#include "formats/web/hashes.h"
#include "formats/web/uri.h"
#include "io/store/aws/s3_client.h"
#include "io/store/writable_store.h"

namespace shard::aws {
namespace {

constexpr const char* crc_header = "x-amz-checksum-crc32c";

std::string as_xml_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : std::string(1, c);
  return escaped;
}

bool is_refusal(const HttpReply& reply) { return reply.status == 400 || reply.status == 501; }

class S3Store final : public WritableStore {
 public:
  S3Store(const Url& bucket, const AwsConfig& config)
      : client_(bucket, config),
        is_encrypted_(client_.origin().starts_with("https:")),
        sends_checksums_(ascii_lower(config.setting("request_checksum_calculation")) !=
                         "when_required") {}

  ObjectInfo status(const std::string& key) override {
    if (key.empty()) return first_key_with(key), ObjectInfo{FileType::folder};
    const HttpReply reply = client_.call({"HEAD", key, {}, {{"x-amz-checksum-mode", "ENABLED"}}});
    if (reply.is_ok()) {
      return {FileType::file, parse_unsigned(reply.header("content-length")).value_or(0),
              reply.version(),
              reply.header("x-amz-checksum-type") == "COMPOSITE"
                  ? std::nullopt
                  : web::parse_crc(reply.header(crc_header))};
    }
    if (reply.status > 404) throw client_.error_of(key, reply);
    // A failed HEAD has no body, so it takes a listing to tell the cause.
    if (first_key_with(key + '/')) return {FileType::folder};
    if (reply.status == 404) return {};
    const std::optional<ListedObject> first = first_key_with(key);
    return first && first->key == key ? first->info : ObjectInfo();
  }

  ListPage list(const ListQuery& query) override {
    web::Query parameters;
    if (!query.is_recursive) parameters["delimiter"] = "/";
    if (!query.page.empty()) parameters["continuation-token"] = query.page;
    if (query.page.empty() && !query.start_after.empty())
      parameters["start-after"] = query.start_after;
    ListPage page = fetch_page(query.prefix, std::move(parameters));
    if (page.next == query.page && !page.next.empty()) refuse_listing(query.prefix);
    return page;
  }

  void read(ObjectRead read, OnRead done) override {
    S3Call call{.key = read.key, .range = HttpRange{read.offset, read.into}};
    if (!read.version.empty()) call.headers["if-match"] = read.version;
    HttpRequest request = client_.request_for(std::move(call));
    if (!is_encrypted_ && read.offset == 0) compare_with_etag(request, read.into);
    client_.start(std::move(request),
                  [this, read, done = std::move(done)](const HttpReply& reply,
                                                       const std::exception_ptr& failure) {
                    done(failure ? ReadOutcome{.failure = failure}
                                 : read_outcome(client_.path_of(read.key), read.version, reply,
                                                [&] { return client_.error_of(read.key, reply); }));
                  });
  }

  [[nodiscard]] std::string describe() const override { return "S3 at " + client_.origin(); }

  std::optional<std::string> put(const std::string& key, Bytes content,
                                 const WriteCondition& condition) override {
    S3Call call{.method = "PUT", .key = key, .body = content};
    if (condition)
      call.headers[condition->empty() ? "if-none-match" : "if-match"] =
          condition->empty() ? "*" : *condition;
    if (sends_checksums_) call.headers[crc_header] = web::encode_crc(crc32c(content));
    HttpReply reply = client_.call(call);
    if (is_refusal(reply) && call.headers.erase(crc_header) > 0 && refuses_checksums(reply)) {
      reply = client_.call(call);
      if (reply.is_ok()) sends_checksums_ = false;
    }
    if (reply.is_ok()) return reply.version();
    if (condition && (reply.status == 412 || S3Client::error_code(reply) == "NoSuchKey"))
      return std::nullopt;
    throw client_.error_of(key, reply);
  }

  void remove(const std::string& key) override {
    const HttpReply reply = client_.call({"DELETE", key});
    if (!reply.is_ok() && reply.status != 404) throw client_.error_of(key, reply);
  }

  Upload begin_upload(const std::string& key) override {
    Upload upload{.key = key, .has_checksums = sends_checksums_};
    S3Call call{.method = "POST", .key = key, .query = {{"uploads", ""}}, .expects_xml = true};
    if (upload.has_checksums)
      call.headers = {{"x-amz-checksum-algorithm", "CRC32C"},
                      {"x-amz-checksum-type", "FULL_OBJECT"}};
    HttpReply reply = client_.call(call);
    if (is_refusal(reply) && std::exchange(upload.has_checksums, false)) {
      call.headers.clear();
      reply = client_.call(call);
    }
    upload.id = client_.result_of(key, reply)["UploadId"].text;
    return upload;
  }

  std::future<Upload::UploadedPart> put_part(const Upload& upload, std::size_t number,
                                             Bytes content) override {
    const std::uint32_t crc = crc32c(content);
    S3Call call{.method = "PUT",
                .key = upload.key,
                .query = {{"partNumber", std::to_string(number + 1)}, {"uploadId", upload.id}},
                .body = content};
    if (upload.has_checksums) call.headers[crc_header] = web::encode_crc(crc);
    const auto part = std::make_shared<std::promise<Upload::UploadedPart>>();
    client_.start(
        client_.request_for(std::move(call)),
        [this, key = upload.key, crc, part](const HttpReply& reply, std::exception_ptr failure) {
          if (!failure && !reply.is_ok())
            failure = std::make_exception_ptr(client_.error_of(key, reply));
          failure ? part->set_exception(failure) : part->set_value({reply.header("etag"), crc});
        });
    return part->get_future();
  }

  bool is_pending(const Upload& upload) override {
    const HttpReply reply =
        client_.call({"GET", upload.key, {{"max-parts", "1"}, {"uploadId", upload.id}}});
    if (!reply.is_ok() && reply.status != 404) throw client_.error_of(upload.key, reply);
    return reply.is_ok();
  }

  bool complete(const Upload& upload) override {
    std::string body =
        R"(<CompleteMultipartUpload xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)";
    for (std::size_t number = 0; number < upload.parts.size(); ++number) {
      const auto& [etag, crc] = upload.parts[number];
      body += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag>{}</Part>", number + 1,
                          as_xml_text(etag),
                          upload.has_checksums
                              ? "<ChecksumCRC32C>" + web::encode_crc(crc) + "</ChecksumCRC32C>"
                              : "");
    }
    body += "</CompleteMultipartUpload>";
    S3Call call{.method = "POST",
                .key = upload.key,
                .query = {{"uploadId", upload.id}},
                .body = as_bytes(body),
                .expects_xml = true};
    if (upload.has_checksums)
      call.headers = {{crc_header, web::encode_crc(upload.crc)},
                      {"x-amz-checksum-type", "FULL_OBJECT"}};
    const HttpReply reply = client_.call(std::move(call));
    return reply.status != 404 && !client_.result_of(upload.key, reply).name.empty();
  }

  void abort(const Upload& upload) override {
    const HttpReply reply = client_.call({"DELETE", upload.key, {{"uploadId", upload.id}}});
    if (!reply.is_ok() && reply.status != 404) throw client_.error_of(upload.key, reply);
  }

 private:
  /// Otherwise the data may have been damaged in every attempt, and must not go unchecked.
  static bool refuses_checksums(const HttpReply& reply) { return reply.attempts == 1; }

  /// Without TLS nothing protects a loose file on its way, but the ETag is often its MD5. If it is
  /// not, the bytes are accepted when they come the same twice.
  void compare_with_etag(HttpRequest& request, std::span<std::byte> into) {
    request.should_retry = [this, into, otherwise = std::move(request.should_retry),
                            earlier = std::string()](const HttpReply& reply) mutable {
      const std::string etag = reply.header("etag");
      if (!reply.is_ok()) return otherwise(reply);
      if (!has_md5_etags_ || reply.range_bytes != reply.object_bytes || etag.size() != 34 ||
          etag.find('-') != std::string::npos ||
          reply.header("x-amz-server-side-encryption").starts_with("aws:kms"))
        return false;
      const std::string md5 = web::md5_hex(as_text(into.first(reply.range_bytes)));
      if (md5 == etag.substr(1, 32)) return has_seen_md5_etag_ = true, false;
      if (md5 == earlier && !has_seen_md5_etag_) has_md5_etags_ = false;
      return std::exchange(earlier, md5) != md5;
    };
  }

  [[noreturn]] void refuse_listing(const std::string& prefix) const {
    throw StoreError(StoreFault::other, client_.path_of(prefix),
                     "the server's list of objects is not valid, so some could be missed. Check "
                     "AWS_ENDPOINT_URL, and that the server supports ListObjectsV2");
  }

  std::optional<ListedObject> first_key_with(const std::string& prefix) {
    ListPage page = fetch_page(prefix, {{"max-keys", "1"}});
    while (page.objects.empty() && !page.next.empty()) page = list({prefix, true, {}, page.next});
    return page.objects.empty() ? std::nullopt : std::optional(page.objects.front());
  }

  ListPage fetch_page(const std::string& prefix, web::Query parameters) {
    parameters.insert({{"list-type", "2"}, {"encoding-type", "url"}, {"prefix", prefix}});
    const std::string folder = prefix.ends_with('/') ? prefix.substr(0, prefix.size() - 1) : prefix;
    HttpRequest request =
        client_.request_for({.query = std::move(parameters), .expects_xml = true});
    request.name = client_.path_of(folder);
    const network::XmlElement root = client_.result_of(folder, client_.send(std::move(request)));
    const bool is_truncated = root["IsTruncated"].text == "true";
    ListPage page{.next = is_truncated ? root["NextContinuationToken"].text : ""};
    if (root.name != "ListBucketResult" || (is_truncated && page.next.empty()))
      refuse_listing(folder);
    const bool is_encoded = root["EncodingType"].text == "url";
    for (const network::XmlElement& entry : root.children) {
      const bool is_object = entry.name == "Contents";
      if (!is_object && entry.name != "CommonPrefixes") continue;
      const std::string& name = entry[is_object ? "Key" : "Prefix"].text;
      std::string key = is_encoded ? web::form_decode(name) : name;
      const std::optional<std::uint64_t> size = parse_unsigned(entry["Size"].text);
      if (key.empty() || !key.starts_with(prefix) || (is_object && !size)) refuse_listing(folder);
      if (!is_object) key.pop_back();
      page.objects.push_back(
          {std::move(key),
           {is_object ? FileType::file : FileType::folder, size.value_or(0), entry["ETag"].text}});
    }
    page.can_start_anywhere = std::ranges::is_sorted(page.objects, {}, &ListedObject::key);
    return page;
  }

  S3Client client_;
  bool is_encrypted_;
  std::atomic<bool> sends_checksums_;
  std::atomic<bool> has_md5_etags_ = true;
  std::atomic<bool> has_seen_md5_etag_ = false;
};

}  // namespace
}  // namespace shard::aws

std::unique_ptr<shard::Store> shard::make_s3_store(const Url& root) {
  return std::make_unique<aws::S3Store>(root, aws::AwsConfig(Environment::current()));
}
