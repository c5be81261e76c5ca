#include <fmt/format.h>
#include <shard/pack.h>

#include "core/words.h"
#include "pack/collect.h"
#include "pack/errand.h"
#include "pack/inputs.h"
#include "pack/stored_options.h"

namespace shard {
namespace {

PackResult begin(const PackOptions& given, std::uint32_t parts, const Runtime& runtime) {
  const PackOptions options = settled(given, Order::shuffle, ImageMode::check);
  validate(options);
  Job job(runtime);
  const auto collect = [](const PlanContext& context) {
    return std::make_unique<Collection>(context);
  };
  return run_errand(job, options, open_named_sources(options), {collect, content_options(options)},
                    parts);
}

}  // namespace

PackResult pack(const PackOptions& options, const Runtime& runtime) {
  return begin(options, 0, runtime);
}

PackResult plan_parts(const PackOptions& options, std::uint32_t parts, const Runtime& runtime) {
  if (parts < 1 || parts > Part::max_count) {
    throw Error(ErrorKind::usage, {},
                fmt::format("--parts must be from 1 to {}", grouped(Part::max_count)));
  }
  return begin(options, parts, runtime);
}

}  // namespace shard
