// Crash tests: each system call of a small job fails in turn, or the power fails after it.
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

enum class JobKind : std::uint8_t {
  first_time,
  replacing,
  in_parts,
  converting,
  adding,
  attaching,
  removing,
  adopting,
};
enum class Found : std::uint8_t { nothing, old, unfinished, wanted };

/// Uses threads, since io_uring would bypass the System that injects faults.
const Runtime& runtime() {
  static const Runtime plain{.threads = 1, .io = IoEngine::threads, .memory_bytes = 32 << 20};
  return plain;
}

/// Leaves out the staging folder and the lock.
Tree published_in(const Path& folder) {
  if (!std::filesystem::exists(folder)) return {};
  Tree tree = slurp_tree(folder);
  std::erase_if(tree, [](const auto& file) {
    return std::ranges::count(file.first, '/') > 1 || file.first.ends_with("lock");
  });
  return tree;
}

/// A job that passes through every stage: it skips a file while planning and others while writing,
/// so that it must rebalance, and it drops a sample to make the shards even.
class CrashScenario {
 public:
  explicit CrashScenario(JobKind kind) : kind_(kind) {
    const std::string image = slurp(Path(SHARD_TEST_DATA) / "images/odd_1x1.jpg");
    for (std::size_t i = 0; i < 10; ++i) {
      save(folder_ / "in" / (std::to_string(i) + ".jpg"), i % 4 == 1 ? "broken" : image);
    }
    save(folder_ / "in/notes.txt", "no image");
    pack({.sources = {folder_ / "in"}, .output = folder_ / "old", .seed = 5, .shards = 4});
    for (const char* name : {"x.jpg", "y.jpg", "z.jpg"}) save(folder_ / "more" / name, image);
    for (const char* name : {"0.npy", "3.npy", "7.npy"}) save(folder_ / "latents" / name, name);
    save(folder_ / "keys", "0\n1.jpg\n3\n4\n7\n");
    reset();
    old_ = published_in(output());
    std::ignore = kind == JobKind::in_parts ? pack(options()).kept_shards : run();
    wanted_ = slurp_tree(output());
    reset();
  }

  [[nodiscard]] Path disk() const { return folder_ / "disk"; }

  void reset() const {
    std::filesystem::remove_all(disk());
    std::filesystem::create_directory(disk());
    if (kind_ == JobKind::first_time || kind_ == JobKind::in_parts) return;
    std::filesystem::copy(folder_ / "old", output(), std::filesystem::copy_options::recursive);
    if (kind_ != JobKind::adopting) return;
    for (const std::string& name : list_folder(output())) {
      if (!name.ends_with(".tar")) std::filesystem::remove_all(output() / name);
    }
  }

  /// Runs the same job each time, as a requeue would. Returns the number of shards that it kept.
  [[nodiscard]] std::uint64_t run() const {
    if (kind_ >= JobKind::converting) {
      edit();
      return 0;
    }
    if (kind_ != JobKind::in_parts) return pack(options(), runtime()).kept_shards;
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
      if (kind_ == JobKind::converting)
        codes.erase("missing_shard");  // MDS's own list may be first
      REQUIRE(codes == std::set<std::string>{"unfinished"});
      return Found::unfinished;
    }
    if (found == old_) return Found::old;
    Tree wanted = wanted_;
    wanted.erase(".shardpack/lock");
    REQUIRE((found == wanted));
    return Found::wanted;
  }

  /// Notes what the crash left, and requires that running again gives exactly the expected files.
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
    if (kind_ != JobKind::adopting)
      CHECK(seen_.contains(old_.empty() ? Found::nothing : Found::old));
    if (kind_ < JobKind::converting) CHECK(kept_ == std::set<std::uint64_t>{0, 1, 2, 3});
  }

 private:
  void edit() const {
    if (kind_ == JobKind::converting) {
      ConvertOptions conversion;
      conversion.pack.sources = {folder_ / "old"};
      conversion.pack.output = output();
      conversion.pack.shards = 2;
      conversion.pack.overwrite = conversion.pack.resume = true;
      conversion.pack.target = {Format::mds, Compression::zstd};
      convert(conversion, runtime());
    } else if (kind_ == JobKind::adding) {
      add({.sources = {folder_ / "more"}, .output = output(), .split = "", .resume = true},
          runtime());
    } else if (kind_ == JobKind::attaching) {
      attach({.dataset = output(), .sources = {folder_ / "latents"}, .resume = true}, runtime());
    } else if (kind_ == JobKind::removing) {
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
            .overwrite = kind_ == JobKind::replacing,
            .resume = true};
  }

  JobKind kind_;
  TempFolder folder_{TempFolder::Place::memory};
  Tree old_;
  Tree wanted_;
  std::set<Found> seen_;
  std::set<std::uint64_t> kept_;
};

auto every_way() {
  return Catch::Generators::values({JobKind::first_time, JobKind::replacing, JobKind::in_parts,
                                    JobKind::converting, JobKind::adding, JobKind::attaching,
                                    JobKind::removing, JobKind::adopting});
}

std::optional<Error> run_on(System& system, const CrashScenario& scenario) {
  const SystemOverride swap(system);
  return error_of([&] { std::ignore = scenario.run(); });
}

TEST_CASE("whichever call fails, alone or with all later ones, the job can be resumed", "[crash]") {
  const JobKind kind = GENERATE(every_way());
  const bool lasts = GENERATE(false, true);
  CrashScenario scenario(kind);
  for (std::uint64_t first = 0;; ++first) {
    CAPTURE(kind, lasts, first);
    FailingSystem system([&](std::uint64_t call) {
      return call == first ? EIO : lasts && call > first ? ENOSPC : 0;
    });
    scenario.reset();
    const std::optional<Error> error = run_on(system, scenario);
    if (!system.has_failed()) break;
    if (error) {
      INFO(error->what());
      REQUIRE(error->kind() == ErrorKind::io);
      REQUIRE(!error->where().path.empty());
    } else {
      REQUIRE(scenario.look() == Found::wanted);
    }
    scenario.recover();
  }
  scenario.require_all_stages_met();
}

TEST_CASE("interrupted calls and short counts change nothing", "[crash]") {
  const JobKind kind = GENERATE(every_way());
  const int error = GENERATE(0, EINTR);
  const std::uint64_t phase = GENERATE(0U, 1U, 2U);
  CAPTURE(kind, error, phase);
  const CrashScenario scenario(kind);
  FailingSystem system([&](std::uint64_t call) { return call % 3 == phase ? error : 0; }, true);
  if (const std::optional<Error> failure = run_on(system, scenario)) FAIL(failure->what());
  CHECK(scenario.look() == Found::wanted);
}

TEST_CASE("whenever the power goes, the job can be resumed", "[crash]") {
  const JobKind kind = GENERATE(every_way());
  CrashScenario scenario(kind);
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    scenario.reset();
    PowerLoss system(scenario.disk(), seed);
    REQUIRE(!run_on(system, scenario));
    system.worst_state().restore(scenario.disk());
    CHECK(scenario.look() == Found::wanted);
    for (std::size_t change = 0; change < system.states().size(); ++change) {
      CAPTURE(kind, seed, change);
      system.states()[change].restore(scenario.disk());
      scenario.recover();
    }
  }
  scenario.require_all_stages_met();
}

}  // namespace
}  // namespace shard::test
