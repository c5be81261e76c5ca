// CallText: the call of shardpack.Loader that a run stands for, as the summary and the page show
// it.
#pragma once

#include <shard/replay.h>

#include "common/html.h"

namespace shard::cli {

struct CallText {
  std::string sentence;  ///< Empty if the run says nothing about a Loader.
  std::string call;
  std::vector<std::string> notes;
};

CallText describe_call(std::string call, std::vector<std::string> notes, std::uint64_t ranks);
CallText describe_call(const ReplayResult& result);
void print_call(const CallText& text);
void add_call(Page& page, const CallText& text);

}  // namespace shard::cli
