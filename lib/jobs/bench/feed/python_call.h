// describe_loaders(): the call of shardpack.Loader that a replay stands for, and how they differ.
#pragma once

#include "jobs/bench/setup.h"

namespace shard {

/// A string literal of Python, which os.fsencode() turns back into `bytes`. It is safe to print.
std::string python_string(std::string_view bytes);

/// Fills in `loader`, `loader_call` and `loader_notes`. `result` must have its tuning.
void describe_loaders(const BenchSetup& setup, const RunHistory& history, ReplayResult& result);

}  // namespace shard
