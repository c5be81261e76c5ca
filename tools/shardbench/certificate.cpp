// Lays out the certificate: the verdict, the stages, the run's charts and the findings.
#include "shardbench/certificate.h"

#include <fmt/format.h>

#include "base/wording.h"
#include "formats/common/text.h"
#include "shardbench/call_text.h"
#include "shardbench/charts.h"

namespace shard::cli {
namespace {

constexpr std::size_t max_findings_shown = 50;

void add_verdict(Page& page, const ReplayResult& result, const Invocation& invocation) {
  add_banner(page, result.verdict, headline(result, invocation));
  page.add_list("Why the run failed", result.reasons);
  page.add_list(
      result.verdict == Verdict::inconclusive ? "Why the run is inconclusive" : "Also note",
      result.doubts);
}

void add_time_charts(Page& page, const ReplayResult& result) {
  // A flat line at zero would look like a measurement.
  if (completed_no_step(result) || result.samples == 0) {
    page.add_paragraph(
        completed_no_step(result)
            ? "No step was completed, so there are no charts of throughput and GPU utilisation."
            : "No sample was delivered, so there is no chart of throughput.");
    return;
  }
  TimeSeries throughput{"Throughput over time (samples/s)",
                        [](const Interval& interval) { return interval.rate.samples_per_second; },
                        rounded};
  if (result.balance) {
    throughput.threshold = result.balance->required.samples_per_second;
    throughput.threshold_name = "demand";
  }
  page.add_markup(time_chart(result.timeline, throughput));
  if (!result.emulation) return;
  page.add_markup(time_chart(result.timeline,
                             {"Utilisation of the emulated GPUs over time", &Interval::utilisation,
                              percent, result.balance->min_utilisation, "required", 1}));
}

void add_findings(Page& page, const Findings& findings) {
  std::vector<std::string> lines;
  std::uint64_t all = 0;
  for (const FindingCount& group : findings.counts) all += group.count;
  for (const Finding& finding : findings.listed) {
    if (lines.size() == max_findings_shown) break;
    const std::string location = to_string(finding.where);
    lines.push_back(fmt::format("[{}] {}{}{}", finding.code, location, location.empty() ? "" : ": ",
                                finding.message));
  }
  if (all > lines.size())
    lines.push_back(fmt::format("and {} more", with_commas(all - lines.size())));
  page.add_list("Findings", lines);
}

}  // namespace

void add_banner(Page& page, Verdict verdict, std::string_view sentence) {
  constexpr std::array tones{"plain", "good", "bad", "unsure"};  // in the order of Verdict
  page.add_banner(tones.at(static_cast<std::size_t>(verdict)), ascii_upper(name_of(verdict)),
                  sentence);
}

std::string make_certificate(const ReplayResult& result, const Invocation& invocation) {
  Page page(fmt::format("shardbench on {}, {}", result.node.host, invocation.time));
  add_verdict(page, result, invocation);
  add_call(page, describe_call(result));

  page.add_heading("Speed of each stage");
  if (result.balance) {
    page.add_paragraph(
        fmt::format("The demand is the speed that the node must reach: {}. Headroom is the "
                    "measured speed divided by the demand.",
                    demand_of(*result.balance)));
  }
  page.add_markup(stage_chart(result.stages));
  page.add_headed_table(stage_table(result));
  page.add_list("Advice", result.advice);

  page.add_heading(result.emulation ? "Run with emulated GPUs" : "Run at full speed");
  page.add_table({}, run_facts(result));
  add_time_charts(page, result);
  if (!result.sweep.empty()) {
    page.add_heading("Settings tried by --sweep");
    page.add_headed_table(sweep_table(result));
  }
  add_findings(page, result.findings);

  page.add_heading("Dataset and node");
  page.add_table({}, setting_facts(result));
  page.add_heading("Command");
  page.add_code(invocation.command);
  if (result.balance && !result.balance->workload.empty()) {
    page.add_paragraph(
        "The preset uses the batch size, step time and threshold of an MLPerf Storage workload. "
        "This is not an MLPerf "
        "result.");
  }
  return page.html();
}

}  // namespace shard::cli
