// Writes and parses a state: a line `name value` for each setting, then the position and a check.
#include "loader/api/saved_state.h"

#include <sstream>

#include "base/message.h"
#include "base/wording.h"
#include "loader/api/settings.h"

namespace shard::loading {
namespace {

constexpr std::size_t max_size_changes = 1000;

using StateLine = std::pair<std::string_view, std::string>;

/// A hash that depends on the samples and their order, but not on the folders.
std::uint64_t hash_of_samples(const DatasetList& datasets) {
  std::uint64_t hash = 0;
  for (const std::shared_ptr<const Catalog>& catalog : datasets.catalogs())
    hash = catalog->identity(hash);
  return hash;
}

std::vector<StateLine> order_lines(const LoaderCore& loader) {
  const LoaderCoreOptions& options = loader.options();
  const std::vector<SamplePool>& pools = loader.datasets().pools();
  std::string draws;
  for (const SamplePool& pool : pools)
    draws += fmt::format("{}{}", draws.empty() ? "" : ",", pool.draws);
  std::string buckets = "none";
  if (options.decode && options.has_buckets()) {
    std::uint64_t hash = hash64(options.decode->image.field);
    for (const image::Size size : options.decode->crop.bucket_sizes)
      hash = hash64(fmt::format("{}x{}", size.width, size.height), hash);
    buckets = fmt::format("{:016x}", hash);
  }
  const Remainder remainder = options.sampler.remainder;
  return {{"version", "1"},
          {"datasets", fmt::format("{:016x}", hash_of_samples(loader.datasets()))},
          {"weighted_samples", draws},
          {"shuffle", options.sampler.shuffle ? "true" : "false"},
          {"seed", std::to_string(options.sampler.seed)},
          {"shuffle_buffer", std::to_string(options.sampler.window_samples)},
          {"remainder", remainder == Remainder::keep   ? "keep"
                        : remainder == Remainder::drop ? "drop"
                                                       : "pad"},
          {"buckets", buckets}};
}

std::string checksum_line(std::string_view body) {
  return fmt::format("checksum {:016x}", hash64(body));
}

void require_intact_state(bool holds) {
  require_usage(holds,
                "the state is damaged, or is not from Loader::state(). Load another checkpoint, or "
                "call set_epoch() instead to start at the beginning of an epoch");
}

/// The text before the checksum. A final line break is optional.
std::string verified_body(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  const std::string_view body = text.substr(0, text.rfind('\n') + 1);
  require_intact_state(text.substr(body.size()) == checksum_line(body));
  return std::string(body);
}

}  // namespace

std::string save_state(const LoaderCore& loader, const EpochStart& position) {
  std::string text;
  for (const auto& [name, value] : order_lines(loader)) text += fmt::format("{} {}\n", name, value);
  text += fmt::format("epoch {}\n", position.number);
  std::vector<EarlierSteps> parts = position.earlier;
  const SamplerOptions& sampler = loader.options().sampler;
  if (position.step > 0) parts.push_back({sampler.world_size, sampler.batch_size, position.step});
  for (const auto& [world_size, batch_size, steps] : parts)
    text += fmt::format("world_size {} batch_size {} steps {}\n", world_size, batch_size, steps);
  return text + checksum_line(text) + '\n';
}

EpochStart restore_state(const LoaderCore& loader, std::string_view text) {
  std::istringstream in(verified_body(text));
  in.imbue(std::locale::classic());
  std::string word;
  for (const auto& [name, own] : order_lines(loader)) {
    std::string saved;
    require_intact_state(in >> word >> saved && word == name);
    require_usage(saved == own,
                  "the state has {0}={1} but this Loader has {0}={2}, so samples would be lost or "
                  "repeated. Use the same datasets and options as before, or call set_epoch() "
                  "instead to start at the beginning of an epoch",
                  name, saved, own);
  }
  EpochStart position;
  require_intact_state(in >> word >> position.number && word == "epoch");
  for (EarlierSteps part; in >> word;) {
    require_intact_state(in >> part.world_size >> word >> part.batch_size >> word >> part.steps &&
                         part.world_size - 1 < max_ranks &&
                         part.batch_size - 1 < max_samples_at_once);
    position.earlier.push_back(part);
  }
  const SamplerOptions& sampler = loader.options().sampler;
  if (!position.earlier.empty() && position.earlier.back().world_size == sampler.world_size &&
      position.earlier.back().batch_size == sampler.batch_size) {
    position.step = position.earlier.back().steps;
    position.earlier.pop_back();
  }
  require_usage(position.earlier.size() <= max_size_changes,
                "the world size or batch size has changed more than {} times in this epoch. Keep "
                "the sizes of the state, or call set_epoch() to start the next epoch",
                with_commas(max_size_changes));
  const std::uint64_t steps = loader.make_sampler(position.number, position.earlier)->steps();
  require_intact_state(position.step == 0 || position.step < steps);
  return position;
}

}  // namespace shard::loading
