// Every call of a small run fails in turn, and the power goes after every change.
#include <shard/check.h>
#include <shard/convert.h>
#include <shard/edit.h>

#include <algorithm>
#include <set>

#include "faults.h"
#include "power_loss.h"
#include "support/catch.h"

namespace shard::test {
namespace {

enum class Way : std::uint8_t {
  first_time,
  replacing,
  in_parts,
  converting,
  adding,
  removing,
  adopting,
};
enum class Found : std::uint8_t { nothing, old, unfinished, wanted };

/// io_uring would pass the seam by.
const Runtime& runtime() {
  static const Runtime plain{.threads = 1, .io = IoEngine::threads, .memory_bytes = 32 << 20};
  return plain;
}

/// Leaves out the work in progress, and the lock.
Tree published_in(const Path& folder) {
  if (!std::filesystem::exists(folder)) return {};
  Tree tree = slurp_tree(folder);
  std::erase_if(tree, [](const auto& file) {
    return std::ranges::count(file.first, '/') > 1 || file.first.ends_with("lock");
  });
  return tree;
}

/// A run that passes through every stage: it skips a file while planning and others while writing,
/// so that it must level, and it drops a sample to make the shards even.
class Drill {
 public:
  explicit Drill(Way way) : way_(way) {
    const std::string picture = slurp(Path(SHARD_TEST_DATA) / "images/odd_1x1.jpg");
    for (std::size_t i = 0; i < 10; ++i) {
      save(folder_ / "in" / (std::to_string(i) + ".jpg"), i % 4 == 1 ? "broken" : picture);
    }
    save(folder_ / "in/notes.txt", "no image");
    pack({.sources = {folder_ / "in"}, .output = folder_ / "old", .seed = 5, .shards = 4});
    for (const char* name : {"x.jpg", "y.jpg", "z.jpg"}) save(folder_ / "more" / name, picture);
    save(folder_ / "keys", "0\n1.jpg\n3\n4\n7\n");
    reset();
    old_ = published_in(output());
    std::ignore = way == Way::in_parts ? pack(options()).kept_shards : run();
    wanted_ = slurp_tree(output());
    reset();
  }

  [[nodiscard]] Path disk() const { return folder_ / "disk"; }

  void reset() const {
    std::filesystem::remove_all(disk());
    std::filesystem::create_directory(disk());
    if (way_ == Way::first_time || way_ == Way::in_parts) return;
    std::filesystem::copy(folder_ / "old", output(), std::filesystem::copy_options::recursive);
    if (way_ != Way::adopting) return;
    for (const std::string& name : list_folder(output())) {
      if (!name.ends_with(".tar")) std::filesystem::remove_all(output() / name);
    }
  }

  /// The same each time, as a requeued job would be. Returns the shards that it did not write.
  [[nodiscard]] std::uint64_t run() const {
    if (way_ >= Way::converting) {
      edit();
      return 0;
    }
    if (way_ != Way::in_parts) return pack(options(), runtime()).kept_shards;
    plan_parts(options(), 2, runtime());
    std::uint64_t kept = 0;
    for (const std::uint32_t part : {1U, 0U}) {
      kept += run_part({.output = output(), .index = part}, runtime()).kept_shards;
    }
    finish_parts(output(), runtime());
    return kept;
  }

  [[nodiscard]] Found look() const {
    const Tree found = published_in(output());
    const auto shards_are_of = [&](const Tree& dataset) {
      return std::ranges::all_of(found, [&](const auto& file) {
        const auto twin = dataset.find(file.first);
        const bool is_shard = file.first.ends_with(".tar") || file.first.ends_with(".zstd");
        return !is_shard || (twin != dataset.end() && *twin == file);
      });
    };
    REQUIRE((shards_are_of(old_) || shards_are_of(wanted_)));
    if (!std::filesystem::exists(output() / ".shardpack")) {
      REQUIRE((found == old_));
      return old_.empty() ? Found::nothing : Found::old;
    }
    const CheckResult result = check({.inputs = {output()}}, runtime());
    if (!result.ok()) {
      std::set<std::string> codes;
      for (const Finding& finding : result.findings.listed) {
        if (finding.severity == Severity::error) codes.insert(finding.code);
      }
      if (way_ == Way::converting) codes.erase("missing_shard");  // MDS's own list may be first
      REQUIRE(codes == std::set<std::string>{"unfinished"});
      return Found::unfinished;
    }
    if (found == old_) return Found::old;
    Tree wanted = wanted_;
    wanted.erase(".shardpack/lock");
    REQUIRE((found == wanted));
    return Found::wanted;
  }

  /// Notes what was left, and requires that running again gives the very bytes, and no others.
  void recover() {
    const Found found = look();
    seen_.insert(found);
    const std::uint64_t kept = run();
    if (found != Found::wanted) kept_.insert(kept);
    REQUIRE((slurp_tree(output()) == wanted_));
  }

  void require_all_stages_met() const {
    CHECK((seen_.contains(Found::unfinished) && seen_.contains(Found::wanted)));
    // Adopted tars count as unfinished from the first change on.
    if (way_ != Way::adopting) CHECK(seen_.contains(old_.empty() ? Found::nothing : Found::old));
    if (way_ < Way::converting) CHECK(kept_ == std::set<std::uint64_t>{0, 1, 2, 3});
  }

 private:
  void edit() const {
    if (way_ == Way::converting) {
      ConvertOptions conversion;
      conversion.pack.sources = {folder_ / "old"};
      conversion.pack.output = output();
      conversion.pack.shards = 2;
      conversion.pack.overwrite = conversion.pack.resume = true;
      conversion.pack.target = {Format::mds, Compression::zstd};
      convert(conversion, runtime());
    } else if (way_ == Way::adding) {
      add({.sources = {folder_ / "more"}, .output = output(), .split = "", .resume = true},
          runtime());
    } else if (way_ == Way::removing) {
      remove_samples({output(), folder_ / "keys", true}, runtime());
    } else {
      adopt({{output()}}, runtime());
    }
  }

  [[nodiscard]] Path output() const { return disk() / "ds"; }
  [[nodiscard]] PackOptions options() const {
    return {.sources = {folder_ / "in"},
            .output = output(),
            .shards = 3,
            .even = true,
            .overwrite = way_ == Way::replacing,
            .resume = true};
  }

  Way way_;
  TempFolder folder_{TempFolder::Place::memory};
  Tree old_;
  Tree wanted_;
  std::set<Found> seen_;
  std::set<std::uint64_t> kept_;
};

auto every_way() {
  return Catch::Generators::values({Way::first_time, Way::replacing, Way::in_parts, Way::converting,
                                    Way::adding, Way::removing, Way::adopting});
}

std::optional<Error> run_on(System& system, const Drill& drill) {
  const SystemOverride swap(system);
  return error_of([&] { std::ignore = drill.run(); });
}

TEST_CASE("whichever call fails, alone or with all later ones, the job can be resumed", "[crash]") {
  const Way way = GENERATE(every_way());
  const bool lasts = GENERATE(false, true);
  Drill drill(way);
  for (std::uint64_t first = 0;; ++first) {
    CAPTURE(way, lasts, first);
    FailingSystem system([&](std::uint64_t call) {
      return call == first ? EIO : lasts && call > first ? ENOSPC : 0;
    });
    drill.reset();
    const std::optional<Error> error = run_on(system, drill);
    if (!system.has_failed()) break;
    if (error) {
      INFO(error->what());
      REQUIRE(error->kind() == ErrorKind::io);
      REQUIRE(!error->where().path.empty());
    } else {
      REQUIRE(drill.look() == Found::wanted);
    }
    drill.recover();
  }
  drill.require_all_stages_met();
}

TEST_CASE("interrupted calls and short counts change nothing", "[crash]") {
  const Way way = GENERATE(every_way());
  const int error = GENERATE(0, EINTR);
  const std::uint64_t phase = GENERATE(0U, 1U, 2U);
  CAPTURE(way, error, phase);
  const Drill drill(way);
  FailingSystem system([&](std::uint64_t call) { return call % 3 == phase ? error : 0; }, true);
  if (const std::optional<Error> failure = run_on(system, drill)) FAIL(failure->what());
  CHECK(drill.look() == Found::wanted);
}

TEST_CASE("whenever the power goes, the job can be resumed", "[crash]") {
  const Way way = GENERATE(every_way());
  Drill drill(way);
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    drill.reset();
    PowerLoss system(drill.disk(), seed);
    REQUIRE(!run_on(system, drill));
    system.worst_wreck().restore(drill.disk());
    CHECK(drill.look() == Found::wanted);
    for (std::size_t change = 0; change < system.wrecks().size(); ++change) {
      CAPTURE(way, seed, change);
      system.wrecks()[change].restore(drill.disk());
      drill.recover();
    }
  }
  drill.require_all_stages_met();
}

}  // namespace
}  // namespace shard::test
