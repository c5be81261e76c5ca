// Merged results on the terminal, as JSON, and as one certificate.
#pragma once

#include "shardbench/merge.h"
#include "shardbench/summary.h"

namespace shard::cli {

void print_summary(const Merged& merged, bool briefly);
/// `error` is what kept the certificate from being written, if anything.
void print_as_json(const Merged& merged, const Occasion& occasion,
                   const std::optional<Error>& error);
std::string make_certificate(const Merged& merged, const Occasion& occasion);

}  // namespace shard::cli
