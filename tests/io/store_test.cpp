// URLs, default addresses, listing, read-ahead and multipart uploads, without a network.
#include <set>

#include "base/rng.h"
#include "formats/web/uri.h"
#include "io/store/aws/s3_client.h"
#include "io/store/object_listing.h"
#include "io/store/object_writer.h"
#include "support/catch.h"
#include "support/memory_store.h"

namespace shard::test {
namespace {

aws::AwsConfig config_with(Environment::Variables variables) {
  variables.emplace("HOME", "/nonexistent");
  return aws::AwsConfig(Environment(std::move(variables)));
}

TEST_CASE("a URL has one spelling, and loses its secrets") {
  CHECK(accept_path("S3:/bucket//a/./b/../c/").native() == "s3://bucket/a/c");
  CHECK(accept_path("s3://bucket/../other/a?b").native() == "s3://bucket/other/a?b");
  CHECK(Url::parse("hf://datasets/o/n@v1/data/a").value().key == "data/a");
  CHECK(accept_path("./s3:/a").native() == "./s3:/a");
  for (const char* bad : {"s3://", "s3://a b/c", "hf://o/n", "gs://a/b"})
    CHECK_THROWS_AS(accept_path(bad), Error);

  CHECK(without_secrets("--table=https://u:p@w@host.invalid/a@b/t.csv?sig=1") ==
        "--table=https://host.invalid/a@b/t.csv");
  CHECK(without_secrets("http://host.invalid/x/{0..1}?s=2::http://host.invalid/y?s=3") ==
        "http://host.invalid/x/{0..1}::http://host.invalid/y");
  const auto query_for = [](const char* url) { return secrets_for(Url::parse(url).value()).query; };
  CHECK(query_for("http://host.invalid/x/1") == "s=2");
  CHECK(query_for("http://host.invalid/y/z") == "s=3");
  CHECK(query_for("http://host.invalid/yz").empty());
  CHECK(query_for("https://host.invalid/y").empty());
}

TEST_CASE("a redirect is resolved against its request") {
  const std::string base = "https://u:p@Host:1/a/b?c=/d";
  CHECK(web::origin_of(base) == "https://host:1");
  CHECK(web::resolve_reference(base, "http://other/x") == "http://other/x");
  CHECK(web::resolve_reference(base, "//other/x") == "https://other/x");
  CHECK(web::resolve_reference(base, "/x?to=http://y") == "https://u:p@Host:1/x?to=http://y");
  CHECK(web::resolve_reference(base, "x") == "https://u:p@Host:1/a/x");
}

TEST_CASE("the default addresses, as strings, are those that AWS documents") {
  const auto address = [](const aws::AwsConfig& config, const char* bucket, const char* region) {
    const auto [origin, path] = aws::bucket_address(config, bucket, region);
    return origin + path;
  };
  const aws::AwsConfig none = config_with({});
  CHECK(address(none, "data", "eu-west-1") == "https://data.s3.eu-west-1.amazonaws.com");
  CHECK(address(none, "my.data", "cn-north-1") == "https://s3.cn-north-1.amazonaws.com.cn/my.data");
  CHECK(address(config_with({{"AWS_ENDPOINT_URL", "http://a:1/b/"}}), "data", "x") ==
        "http://a:1/b/data");
  CHECK(aws::instance_endpoint(none) == "http://169.254.169.254");
  CHECK(aws::instance_endpoint(config_with({{"AWS_EC2_METADATA_DISABLED", "True"}})).empty());
  const auto container = [](const char* name, const char* value) {
    return aws::container_address(Environment(
        Environment::Variables{{std::string("AWS_CONTAINER_CREDENTIALS_") + name, value}}));
  };
  CHECK(container("RELATIVE_URI", "/v2/a") == "http://169.254.170.2/v2/a");
  CHECK(container("FULL_URI", "http://169.254.170.23/v1") == "http://169.254.170.23/v1");
  CHECK_THROWS_AS(container("FULL_URI", "http://localhost.invalid/v1"), Error);
}

TEST_CASE("a parallel listing has each object once, whatever the keys") {
  const std::uint64_t seed = GENERATE(range(0U, 24U));
  Rng rng{seed};
  const std::string letters = std::array{"0123456789", "ab/", "-./09~\x7F", "aé/"}[seed % 4];
  MemoryStore store;
  store.page_keys = 2 + rng.below(20);
  store.objects = {{"a", ""}, {"a.", ""}, {"a0", ""}};
  std::multiset<std::string> expected;
  while (expected.size() < 1000) {
    std::string key = "a/img";
    for (std::uint64_t size = 1 + rng.below(9); size > 0; --size)
      key += letters[rng.below(letters.size())];
    if (store.objects.emplace(key, "").second) expected.insert(key);
  }
  std::mutex mutex;
  std::multiset<std::string> found;
  list_objects({UrlScheme::s3, "memory", "a"}, [&](std::span<const ListedObject> objects) {
    const std::scoped_lock lock(mutex);
    for (const ListedObject& object : objects) found.insert(object.key);
  });
  CAPTURE(seed);
  CHECK(found == expected);
  CHECK(store.calls > 1000 / store.page_keys + 1);  // it was divided
  CHECK(store.calls < 4 * 1000 / store.page_keys);
}

TEST_CASE("reads of an object give its bytes, and take few requests if they move forward") {
  MemoryStore store;
  const std::string& content = store.objects["a"] = noise(9 << 20, 1);
  const File file = File::open("s3://memory/a");
  for (std::size_t at = 0; at < content.size(); at += 100'000)
    REQUIRE(file.read_text(at, 2048) == content.substr(at, 2048));
  CHECK(store.calls < 10);
  Rng rng{1};
  for (int i = 0; i < 40; ++i) {
    const std::size_t at = rng.below(content.size() + 1);
    const std::size_t bytes = rng.below(std::size_t{1} << rng.below(25));
    REQUIRE((file.read_text(at, bytes) == content.substr(at, bytes)));
  }
}

TEST_CASE("an upload has what was appended and not taken back, after its header") {
  const std::uint64_t seed = GENERATE(range(0U, 6U));
  Rng rng{seed};
  MemoryStore store;
  const Url url{UrlScheme::s3, "memory", "a"};
  const std::string header(std::array{0U, 100U, 9U << 20}[seed % 3], 'h');
  std::string expected = header;
  ObjectWriter writer(url, 0, [](const Upload&) {}, header.size());
  for (char step = 'a'; step < 'g'; ++step) {
    // Often exactly to the end of a part.
    const std::string piece(
        rng.below(2) == 0 ? (8 << 20) - (expected.size() % (8 << 20)) : rng.below(10 << 20), step);
    const ObjectWriter::ObjectMark mark = writer.mark();
    writer.append(as_bytes(piece));
    if (rng.below(2) == 0) {
      writer.rewind(mark);
    } else {
      expected += piece;
    }
  }
  complete_upload(url, writer.finish(header));
  CAPTURE(seed);
  CHECK((store.objects.at("a") == expected));
}

}  // namespace
}  // namespace shard::test
