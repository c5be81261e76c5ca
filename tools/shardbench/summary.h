// A replay's result in words and tables, for both the terminal and the certificate.
#pragma once

#include <shard/replay.h>

#include "common/html.h"

namespace shard::cli {

/// The call of shardbench that produced a result.
struct Invocation {
  std::string command;
  std::string time;  ///< When it began, as in `2026-01-31T09:00:00Z`.
  bool is_strict = false;
  double end_unix_seconds = 0;
};

const char* name_of(Verdict verdict);
const char* name_of(Cache cache);

/// The stages whose rates the verdict rests on.
std::vector<std::string> stages_covered(const ReplayResult& result);

/// A headroom, as in `1.27x`.
std::string times(double factor);
/// As in `2 GPUs x 8 samples / 200 ms = 80 samples/s, 47.6 MB/s`.
std::string demand_of(const Balance& balance);

/// Says that several splits were read as one. Empty if there are not several.
std::string splits_of(const std::vector<std::string>& splits);

/// Whether GPUs were emulated but finished no step, so that the run has no rate or utilisation.
bool completed_no_step(const ReplayResult& result);

/// The sentence that follows `PASS`, `FAIL` or another verdict.
std::string headline(const ReplayResult& result, const Invocation& invocation);

/// Labels with their values.
std::vector<TextRow> run_facts(const ReplayResult& result);
std::vector<TextRow> setting_facts(const ReplayResult& result);

/// The first row contains the column headings.
std::vector<TextRow> stage_table(const ReplayResult& result);
std::vector<TextRow> sweep_table(const ReplayResult& result);

void print_summary(const ReplayResult& result, const Invocation& invocation);
/// For --quiet: one line, and the reasons if there are any.
void print_briefly(const ReplayResult& result, const Invocation& invocation);

}  // namespace shard::cli
