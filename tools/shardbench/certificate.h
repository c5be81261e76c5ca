// The certificate: one node's result as an HTML page, for shardbench --report.
#pragma once

#include "shardbench/summary.h"

namespace shard::cli {

std::string make_certificate(const ReplayResult& result, const Invocation& invocation);

void add_banner(Page& page, Verdict verdict, std::string_view sentence);

}  // namespace shard::cli
