// Maps a ReplayResult to the keys of shardbench --json.
#include "shardbench/json.h"

#include <cmath>

#include "common/output.h"

namespace shard::cli {
namespace {

void add_rate(Json& object, const std::string& prefix, const Rate& rate) {
  object[prefix + "samples_per_second"] = rate.samples_per_second;
  object[prefix + "bytes_per_second"] = rate.bytes_per_second;
}

Json as_json(const Stage& stage) {
  Json object = {{"name", stage.name}, {"measured", stage.measured}, {"detail", stage.detail}};
  if (stage.measured) object["seconds"] = stage.seconds;
  if (stage.supply) add_rate(object, "", *stage.supply);
  if (stage.demand) add_rate(object, "required_", *stage.demand);
  if (stage.supply && stage.demand) object["falls_short"] = stage.falls_short;
  return object;
}

Json as_json(const Interval& interval) {
  Json object = {{"end_seconds", interval.end_seconds}};
  add_rate(object, "", interval.rate);
  if (interval.utilisation) object["utilisation"] = *interval.utilisation;
  return object;
}

Json as_json(const Tuning& tuning) {
  return {
      {"block_bytes", tuning.block_bytes}, {"depth", tuning.depth}, {"threads", tuning.threads}};
}

Json as_json(const SweepPoint& point) {
  Json object = as_json(point.tuning);
  object["varied"] = point.varied;
  object["bytes_per_second"] = point.bytes_per_second;
  return object;
}

template <class T>
Json as_json(const std::vector<T>& items) {
  return list_of(items, [](const T& item) { return as_json(item); });
}

Json as_json(const Node& node) {
  return {{"host", node.host},        {"cpu", node.cpu},
          {"cpus", node.cpus},        {"memory_bytes", node.memory_bytes},
          {"storage", node.storage},  {"gpus", node.gpus},
          {"versions", node.versions}};
}

Json as_json(const LoaderSettings& loader) {
  return {{"ranks", loader.ranks},
          {"batch_size", loader.batch_size},
          {"shuffle", loader.shuffle},
          {"shuffle_buffer", loader.shuffle_buffer},
          {"prefetch", loader.prefetch},
          {"threads", loader.threads},
          {"memory_bytes", loader.memory_bytes},
          {"steps", loader.steps},
          {"first_epoch", loader.first_epoch},
          {"first_keys", loader.first_keys}};
}

Json as_json(const RemoteTraffic& remote) {
  return {{"requests", remote.requests},
          {"retries", remote.retries},
          {"throttled", remote.throttled},
          {"bytes", remote.bytes},
          {"first_byte_seconds",
           {{"p50", remote.first_byte_p50_seconds}, {"p99", remote.first_byte_p99_seconds}}}};
}

void add_balance(Json& report, const Balance& balance) {
  add_rate(report, "required_", balance.required);
  report["bottleneck"] = balance.bottleneck.empty() ? Json() : Json(balance.bottleneck);
  report["headroom"] = balance.headroom;
  if (balance.gpus == 0) return;
  report.update({{"max_gpus", balance.max_gpus},
                 {"gpus", balance.gpus},
                 {"batch", balance.batch},
                 {"step_seconds", balance.step_seconds},
                 {"prefetch_batches", balance.prefetch_batches},
                 {"min_utilisation", balance.min_utilisation}});
  if (!balance.workload.empty()) report["workload"] = balance.workload;
}

void add_emulation(Json& report, const Emulation& emulation) {
  report.update({{"utilisation", emulation.utilisation},
                 {"steps", emulation.steps},
                 {"stall_seconds",
                  {{"p50", emulation.stall_p50_seconds},
                   {"p99", emulation.stall_p99_seconds},
                   {"worst", emulation.stall_worst_seconds},
                   {"by_rank", emulation.stall_seconds_by_rank}}},
                 {"slowest_rank", or_null(emulation.slowest_rank)}});
}

}  // namespace

void print_as_json(const ReplayResult& result, const Invocation& invocation,
                   const std::optional<Error>& error) {
  const bool doubts_decide = result.verdict == Verdict::inconclusive;
  Json report = {{"verdict", name_of(result.verdict)},
                 {"reasons", doubts_decide ? result.doubts : result.reasons},
                 {"doubts", result.doubts},
                 {"covers", stages_covered(result)},
                 {"samples", result.samples},
                 {"raw_samples", result.raw_samples},
                 {"corrupt_samples", result.corrupt_samples},
                 {"bytes", result.bytes},
                 {"seconds", result.seconds},
                 {"samples_per_second", per_second(result.samples, result.seconds)},
                 {"raw_samples_per_second", per_second(result.raw_samples, result.seconds)},
                 {"bytes_per_second", per_second(result.bytes, result.seconds)},
                 {"cache", name_of(result.cache)},
                 {"storage_bytes", result.storage_bytes},
                 {"remote", result.remote ? as_json(*result.remote) : Json()},
                 {"device", result.device == Device::cuda ? "cuda" : "host"},
                 {"decode", result.decode == Decode::none  ? "none"
                            : result.decode == Decode::cpu ? "cpu"
                                                           : "gpu"},
                 {"crop", or_null(result.crop)},
                 {"gds_direct", or_null(result.gds_direct)},
                 {"loader_call", result.loader_call.empty() ? Json() : Json(result.loader_call)},
                 {"loader_notes", result.loader_notes},
                 {"loader", result.loader ? as_json(*result.loader) : Json()}};
  if (result.balance) add_balance(report, *result.balance);
  if (result.balance && result.balance->gpus == 0 && result.stages.front().demand) {
    report["required_stored_bytes_per_second"] =
        std::round(result.stages.front().demand->bytes_per_second);
  }
  if (result.emulation) add_emulation(report, *result.emulation);
  report.update({{"stages", as_json(result.stages)},
                 {"advice", result.advice},
                 {"warm_up_seconds", result.warm_up_seconds},
                 {"repeats", as_json(result.repeats)},
                 {"spread", result.spread},
                 {"timeline", as_json(result.timeline)},
                 {"tuning", as_json(result.tuning)},
                 {"sweep", as_json(result.sweep)},
                 {"fingerprint", result.fingerprint},
                 {"whole_fingerprint", result.whole_fingerprint},
                 {"part", result.part.index},
                 {"parts", result.part.count},
                 {"splits", result.splits},
                 {"shards", result.shards},
                 {"shards_covered", result.shards_covered},
                 {"dataset_bytes", result.dataset_bytes},
                 {"stored_sample_bytes", result.stored_sample_bytes},
                 {"sample_bytes", result.sample_bytes},
                 {"verified", result.verified},
                 {"node", as_json(result.node)},
                 {"command", invocation.command},
                 {"time", invocation.time},
                 {"end_unix_seconds", invocation.end_unix_seconds}});
  add_findings(report, result.findings);
  if (error) add_error(report, *error);
  print_json(std::move(report));
}

}  // namespace shard::cli
