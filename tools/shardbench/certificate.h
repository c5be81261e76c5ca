#pragma once

#include "shardbench/summary.h"

namespace shard::cli {

/// The whole result as one HTML page.
std::string make_certificate(const ReplayResult& result, const Occasion& occasion);

/// The first row holds the heads.
void add_headed_table(Page& page, const std::vector<Row>& rows);
void add_banner(Page& page, Verdict verdict, std::string_view sentence);

}  // namespace shard::cli
