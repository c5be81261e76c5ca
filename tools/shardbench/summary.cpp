// Describes a ReplayResult in words and tables, and prints shardbench's summary.
#include "shardbench/summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "common/output.h"
#include "formats/common/text.h"
#include "shardbench/call_text.h"

namespace shard::cli {
namespace {

/// Below this, starting and stopping weigh more than the steady rate.
constexpr double min_meaningful_seconds = 1;

std::string cache_of(const ReplayResult& result) {
  const std::string fetched = byte_size(result.storage_bytes);
  if (result.cache == Cache::cold && result.remote) {
    return "cold: the data came over the network" +
           std::string(result.bytes > 2 * result.dataset_bytes
                           ? ". It was read repeatedly, so a cache in the store may have helped"
                           : "");
  }
  if (result.cache == Cache::cold) {
    const bool looped = result.bytes > 2 * result.dataset_bytes;
    return fmt::format(
        "cold: the data came from storage (the kernel read {}){}", fetched,
        looped ? ". The data was read repeatedly, so a cache in the device may have helped" : "");
  }
  if (result.cache == Cache::warm) {
    return "warm: the data came from memory, so this is not the speed of the storage";
  }
  return fmt::format(
      "unknown: {} came from local storage, and the rest from a cache or the network", fetched);
}

std::string run_of(const ReplayResult& result) {
  std::string text = fmt::format("{} in {}", byte_size(result.bytes), duration(result.seconds));
  if (result.warm_up_seconds > 0)
    text += ", after a warm-up of " + duration(result.warm_up_seconds);
  if (completed_no_step(result)) return "no step was completed. Read " + text;
  if (result.samples > 0) return counted(result.samples, "sample") + " from " + text;
  return fmt::format("no {} sample was delivered. Read {}",
                     result.raw_samples > 0 ? "usable" : "complete", text);
}

std::string rate_of(const ReplayResult& result) {
  std::string read = byte_rate(per_second(result.bytes, result.seconds)) + " read";
  if (result.raw_samples == 0 || completed_no_step(result)) return read;
  const std::string with_rejected =
      result.raw_samples == result.samples
          ? ""
          : fmt::format(" ({} including rejected samples)",
                        rounded(per_second(result.raw_samples, result.seconds)));
  return fmt::format("{}{}, {}", sample_rate(per_second(result.samples, result.seconds)),
                     with_rejected, read);
}

std::string repeats_of(const ReplayResult& result) {
  std::vector<std::string> values;
  values.reserve(result.repeats.size());
  for (const Interval& repeat : result.repeats) {
    values.push_back(result.emulation ? percent(repeat.utilisation.value_or(0))
                                      : rounded(repeat.rate.samples_per_second));
  }
  return fmt::format("{} {} (spread {})", joined(values, " | "),
                     result.emulation ? "utilisation" : "samples/s", percent(result.spread));
}

std::string loaders_of(const LoaderSettings& loader) {
  return fmt::format(
      "{} with batches of {}, {}, {} prefetched and {}{}, within {} of memory",
      counted(loader.ranks, "Loader"), with_commas(loader.batch_size),
      loader.shuffle ? "a shuffle buffer of " + with_commas(loader.shuffle_buffer) : "no shuffling",
      with_commas(loader.prefetch), counted(loader.threads, "thread"),
      loader.ranks > 1 ? " each" : "", byte_size(loader.memory_bytes));
}

void add_emulation(const ReplayResult& result, std::vector<TextRow>& facts) {
  const Emulation& emulation = *result.emulation;
  const Balance& balance = *result.balance;
  const std::uint64_t prefetch = result.loader ? result.loader->prefetch : balance.prefetch_batches;
  if (emulation.steps == 0) {
    facts.push_back({"utilisation", "not measured, because no step was completed"});
    return;
  }
  facts.push_back(
      {"utilisation", fmt::format("{} over {} ({} is required), with {} prefetched",
                                  percent(emulation.utilisation), counted(emulation.steps, "step"),
                                  percent(balance.min_utilisation), counted(prefetch, "batch"))});
  facts.push_back(
      {"stalls",
       emulation.slowest_rank
           ? fmt::format(
                 "median {}, p99 {}, longest {}. The GPUs waited most for rank {} ({} in total)",
                 duration(emulation.stall_p50_seconds), duration(emulation.stall_p99_seconds),
                 duration(emulation.stall_worst_seconds), *emulation.slowest_rank,
                 duration(emulation.stall_seconds_by_rank[*emulation.slowest_rank]))
           : "none"});
}

std::string task_of(const ReplayResult& result) {
  if (result.balance->gpus > 0) return "feed " + counted(result.balance->gpus, "GPU");
  return "supply " + byte_rate(result.stages.front().demand->bytes_per_second);
}

std::string failure_headline(const ReplayResult& result, bool is_strict) {
  if (result.findings.count(Severity::error) > 0) return "the data has errors";
  // With --strict, the warnings are one of the reasons. Any other reason is about speed.
  const bool has_only_warnings =
      is_strict && result.findings.count(Severity::warning) > 0 && result.reasons.size() == 1;
  return has_only_warnings ? "the data has warnings" : "this node cannot " + task_of(result);
}

std::string pass_headline(const ReplayResult& result) {
  std::string text = fmt::format("this node can {}. Stages measured: {}", task_of(result),
                                 listed(stages_covered(result)));
  if (result.device == Device::host) text += ". The copy to the GPU was not measured";
  if (result.shards_covered < result.shards) {
    text += fmt::format(". Only {} of {} were read completely", with_commas(result.shards_covered),
                        counted(result.shards, "shard"));
  }
  if (result.splits.size() > 1) text += ". " + splits_of(result.splits);
  return text;
}

void print_verdict(const ReplayResult& result, const Invocation& invocation) {
  print_line(
      fmt::format("{}: {}", ascii_upper(name_of(result.verdict)), headline(result, invocation)));
  for (const std::string& reason : result.reasons) print_line("  - " + reason);
  const bool is_the_reason = result.verdict == Verdict::inconclusive;
  for (const std::string& doubt : result.doubts) {
    print_line((is_the_reason ? "  - " : "  - note: ") + doubt);
  }
}

}  // namespace

const char* name_of(Verdict verdict) {
  return std::array{"measured", "pass", "fail", "inconclusive"}.at(
      static_cast<std::size_t>(verdict));
}

const char* name_of(Cache cache) {
  return std::array{"cold", "warm", "unknown"}.at(static_cast<std::size_t>(cache));
}

std::vector<std::string> stages_covered(const ReplayResult& result) {
  std::vector<std::string> names;
  for (const Stage& stage : result.stages) {
    if (stage.measured && stage.name != "together") names.push_back(stage.name);
  }
  return names;
}

std::string times(double factor) { return factor < 0.001 ? "<0.001x" : rounded(factor) + "x"; }

std::string demand_of(const Balance& balance) {
  std::string rate = fmt::format("{}, {}", sample_rate(balance.required.samples_per_second),
                                 byte_rate(balance.required.bytes_per_second));
  if (balance.gpus == 0) return rate;
  return fmt::format("{} x {} / {} = {}{}", counted(balance.gpus, "GPU"),
                     counted(balance.batch, "sample"), duration(balance.step_seconds), rate,
                     balance.workload.empty() ? "" : " (" + balance.workload + ")");
}

std::string splits_of(const std::vector<std::string>& splits) {
  if (splits.size() < 2) return {};
  return fmt::format("{} ({}) were read as one dataset. Pass --split to measure one",
                     counted(splits.size(), "split"), listed(splits));
}

bool completed_no_step(const ReplayResult& result) {
  return result.emulation && result.emulation->steps == 0;
}

std::string headline(const ReplayResult& result, const Invocation& invocation) {
  if (result.verdict == Verdict::fail) return failure_headline(result, invocation.is_strict);
  if (result.verdict == Verdict::pass) return pass_headline(result);
  if (result.verdict == Verdict::inconclusive) {
    return result.balance
               ? "nothing failed, but this run does not prove that the node can " + task_of(result)
               : "no sample was delivered";
  }
  return result.seconds < min_meaningful_seconds
             ? "no corrupt sample was found. The run was too short to give a reliable rate"
             : "no corrupt sample was found";
}

std::vector<TextRow> run_facts(const ReplayResult& result) {
  std::vector<TextRow> facts;
  if (result.balance) facts.push_back({"demand", demand_of(*result.balance)});
  if (result.loader) facts.push_back({"fed by", loaders_of(*result.loader)});
  facts.push_back({"run", run_of(result)});
  facts.push_back({"rate", rate_of(result)});
  if (result.emulation) add_emulation(result, facts);
  if (result.repeats.size() > 1 && result.samples > 0 && !completed_no_step(result))
    facts.push_back({"repeats", repeats_of(result)});
  if (const std::optional<Balance>& balance = result.balance;
      balance && !balance->bottleneck.empty()) {
    facts.push_back({"bottleneck", balance->bottleneck});
    facts.push_back({"headroom", fmt::format("{} the demand{}", times(balance->headroom),
                                             balance->gpus > 0
                                                 ? fmt::format(": enough for {} at {} utilisation",
                                                               counted(balance->max_gpus, "GPU"),
                                                               percent(balance->min_utilisation))
                                                 : "")});
  }
  facts.push_back({"cache", cache_of(result)});
  if (const std::optional<RemoteTraffic>& remote = result.remote) {
    facts.push_back(
        {"requests",
         fmt::format("{}, of which {} retried and {} throttled. First byte after {} (median) and "
                     "{} (99th percentile)",
                     with_commas(remote->requests), with_commas(remote->retries),
                     with_commas(remote->throttled), duration(remote->first_byte_p50_seconds),
                     duration(remote->first_byte_p99_seconds))});
  }
  if (result.splits.size() > 1) facts.push_back({"splits", splits_of(result.splits)});
  return facts;
}

std::vector<TextRow> setting_facts(const ReplayResult& result) {
  const Node& node = result.node;
  return {
      {"dataset",
       fmt::format("{}{}, {}, fingerprint {}{}",
                   result.part.count > 1
                       ? fmt::format("part {}/{}: ", result.part.index, result.part.count)
                       : "",
                   counted(result.shards, "shard"), byte_size(result.dataset_bytes),
                   result.fingerprint, result.verified ? "" : " (of names and sizes only)")},
      {"coverage",
       result.shards_covered == result.shards
           ? "every shard was read completely"
           : fmt::format("{} of {} were read completely. Run shardcheck to verify the rest",
                         with_commas(result.shards_covered), counted(result.shards, "shard"))},
      {"sample size",
       fmt::format("{} stored, {} when copied to the GPU", byte_size(result.stored_sample_bytes),
                   byte_size(result.sample_bytes))},
      {"node", fmt::format("{}: {}, {}, {} of memory, {}", node.host, node.cpu,
                           counted(node.cpus, "CPU"), byte_size(node.memory_bytes), node.storage)},
      {"GPUs", node.gpus.empty() ? "none used" : joined(node.gpus, "; ")},
      {"versions", joined(node.versions, ", ")}};
}

std::vector<TextRow> stage_table(const ReplayResult& result) {
  const bool timed_alone = result.stages.front().supply.has_value();
  std::vector<TextRow> rows{{"stage"}};
  TextRow& heads = rows.front();
  if (timed_alone) {
    heads.insert(heads.end(), {"samples/s", "bytes/s"});
  } else {
    heads.emplace_back("time");
  }
  if (timed_alone && result.balance) heads.insert(heads.end(), {"needed", "headroom"});
  const std::size_t figures = heads.size();
  heads.emplace_back("details");

  for (const Stage& stage : result.stages) {
    if (!timed_alone && stage.name == "together") continue;
    TextRow& row = rows.emplace_back(TextRow{stage.name});
    if (!timed_alone && stage.measured) row.push_back(duration(stage.seconds));
    if (timed_alone && stage.supply) {
      row.push_back(rounded(stage.supply->samples_per_second));
      row.push_back(byte_rate(stage.supply->bytes_per_second));
    }
    if (timed_alone && stage.supply && stage.demand) {
      row.push_back(byte_rate(stage.demand->bytes_per_second));
      row.push_back(times(stage.supply->samples_per_second / stage.demand->samples_per_second) +
                    (stage.falls_short ? " TOO SLOW" : ""));
    }
    row.resize(figures, "-");
    row.push_back((stage.measured ? "" : "not measured: ") + stage.detail);
  }
  return rows;
}

std::vector<TextRow> sweep_table(const ReplayResult& result) {
  std::vector<TextRow> rows{{"varied", "block", "depth", "threads", "bytes/s", ""}};
  const Tuning& best = result.tuning;
  for (const auto& [varied, tuning, bytes_per_second] : result.sweep) {
    const bool chosen = varied == "depth"     ? tuning.depth == best.depth
                        : varied == "threads" ? tuning.threads == best.threads
                                              : tuning.block_bytes == best.block_bytes;
    rows.push_back({varied.substr(0, varied.find('_')),
                    fmt::format("{}K", tuning.block_bytes >> 10), std::to_string(tuning.depth),
                    std::to_string(tuning.threads), byte_rate(bytes_per_second),
                    chosen ? "chosen" : ""});
  }
  return rows;
}

void print_summary(const ReplayResult& result, const Invocation& invocation) {
  if (!result.sweep.empty()) print_table(sweep_table(result));
  print_table(stage_table(result));
  std::vector<TextRow> facts = run_facts(result);
  const std::vector<TextRow> setting = setting_facts(result);
  // Without a demand nothing is certified, so only the rows about the dataset are shown.
  facts.insert(facts.end(), setting.begin(), result.balance ? setting.end() : setting.begin() + 2);
  print_table(facts);
  print_call(describe_call(result));
  print_verdict(result, invocation);
  if (!result.advice.empty()) print_line("Advice:");
  for (const std::string& advice : result.advice) print_line("  - " + advice);
}

void print_briefly(const ReplayResult& result, const Invocation& invocation) {
  if (result.samples > 0 && !completed_no_step(result))
    print_line(rates(result.samples, result.bytes, result.seconds));
  if (result.verdict != Verdict::measured) print_verdict(result, invocation);
}

}  // namespace shard::cli
