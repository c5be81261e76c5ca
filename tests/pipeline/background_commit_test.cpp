// With several threads, a tar is synced in the background while its worker writes the next one.
#include <shard/pack.h>

#include <atomic>

#include "io/system.h"
#include "support/catch.h"
#include "support/files.h"

namespace shard::test {
namespace {

/// Fails one sync of a file or folder, and skips the others to be quick.
class OneFailingSync final : public System {
 public:
  explicit OneFailingSync(std::uint64_t number) : number_(number) {}

  [[nodiscard]] bool has_failed() const { return syncs_ > number_; }

  long sync(int /*file*/) override { return syncs_++ == number_ ? -EIO : 0; }
  long sync_folder(int folder) override { return sync(folder); }

 private:
  std::uint64_t number_;
  std::atomic<std::uint64_t> syncs_ = 0;
};

TEST_CASE("a sync that fails in the background fails the job, which can be resumed", "[pipeline]") {
  const TempFolder folder(TempFolder::Place::memory);
  for (int i = 0; i < 12; ++i) save(folder / "in" / (std::to_string(i) + ".txt"), "a caption");
  const PackOptions options{
      .sources = {folder / "in"}, .output = folder / "ds", .shards = 6, .resume = true};
  const Runtime two_threads{.threads = 2};
  pack(options, {.threads = 1});
  const Tree wanted = slurp_tree(options.output);

  std::uint64_t errors_in_shards = 0;
  for (std::uint64_t number = 0;; ++number) {
    CAPTURE(number);
    std::filesystem::remove_all(options.output);
    OneFailingSync system(number);
    const std::optional<Error> error = error_of([&] {
      const SystemOverride swap(system);
      pack(options, two_threads);
    });
    if (!system.has_failed()) break;
    if (error) {
      REQUIRE(error->kind() == ErrorKind::io);
      errors_in_shards +=
          Path(error->where().path).native().find("drafts/train") != std::string::npos;
    }
    pack(options, two_threads);
    REQUIRE((slurp_tree(options.output) == wanted));
  }
  // Each shard syncs its tar, two indexes, its receipt and its folder.
  CHECK(errors_in_shards == 5 * 6);
}

}  // namespace
}  // namespace shard::test
