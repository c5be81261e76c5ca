// Presents the result of shardbench --merge: on the terminal, as JSON, and as one certificate.
#pragma once

#include "shardbench/merge.h"
#include "shardbench/summary.h"

namespace shard::cli {

void print_summary(const MergedResults& merged, bool briefly);
/// `error` is what kept the certificate from being written, if anything.
void print_as_json(const MergedResults& merged, const Invocation& invocation,
                   const std::optional<Error>& error);
std::string make_certificate(const MergedResults& merged, const Invocation& invocation);

}  // namespace shard::cli
