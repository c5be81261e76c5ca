#include <fmt/format.h>
#include <shard/pack.h>

#include "base/format.h"
#include "jobs/pack/loose_file_source.h"
#include "jobs/pack/source_listing.h"
#include "pipeline/stored_options.h"
#include "pipeline/write_job.h"

namespace shard {
namespace {

PackResult begin(const PackOptions& given, std::uint32_t parts, const Runtime& runtime) {
  const PackOptions options = settled(given, Order::shuffle, ImageMode::check);
  validate(options);
  Job job(runtime);
  const auto collect = [](const PlanContext& context) {
    return std::make_unique<LooseFileSource>(context);
  };
  return run_write_job(job, options, open_named_sources(options),
                       {collect, content_options(options)}, parts);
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
