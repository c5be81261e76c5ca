// Words the completion of an interrupted publication, as a finding and within an error.
#include "pipeline/interrupted_publication.h"

#include <algorithm>

#include "base/finding_log.h"
#include "writer/staging/publish.h"

namespace shard {
namespace {

constexpr const char* completed_code = "completed_publication";
constexpr const char* completed_text =
    "an earlier command was interrupted while it published here, and its work was completed "
    "first, which replaced what the folder held before";

}  // namespace

InterruptedPublication::InterruptedPublication(const Path& dataset)
    : staging_(dataset), was_pending_(is_committed(staging_)) {}

bool InterruptedPublication::is_completed() const {
  return was_pending_ && !is_committed(staging_);
}

Finding InterruptedPublication::warning() const {
  return {Severity::warning, completed_code, completed_text, {.path = staging_.dataset()}};
}

void InterruptedPublication::add_note(Findings& findings) const {
  if (!is_completed() || std::ranges::count(findings.listed, completed_code, &Finding::code) > 0)
    return;
  FindingLog log;
  log.add(std::move(findings));
  log.add(Severity::note, completed_code, {.path = staging_.dataset()}, completed_text);
  findings = log.findings();
}

Error InterruptedPublication::with_note(const Error& error) const {
  const Message why = message_of(error);
  if (!is_completed() || why.text.find(completed_text) != std::string::npos) return error;
  return make_error(error.kind(), error.where(), why + message(". Note: {}", completed_text));
}

}  // namespace shard
