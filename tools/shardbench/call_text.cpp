// Words a CallText, and adds it to the terminal's summary or to a page.
#include "shardbench/call_text.h"

#include <fmt/format.h>

#include "base/wording.h"
#include "common/output.h"

namespace shard::cli {

CallText describe_call(std::string call, std::vector<std::string> notes, std::uint64_t ranks) {
  if (call.empty() && notes.empty()) return {};
  std::string sentence =
      call.empty() ? "No call of shardpack.Loader does what this run did."
      : ranks > 1
          ? fmt::format("This run stands for this call on each of {} ranks:", with_commas(ranks))
          : "This run stands for this call:";
  return {std::move(sentence), std::move(call), std::move(notes)};
}

CallText describe_call(const ReplayResult& result) {
  return describe_call(result.loader_call, result.loader_notes,
                       result.loader ? result.loader->ranks * result.part.count : 0);
}

void print_call(const CallText& text) {
  if (text.sentence.empty()) return;
  print_line(text.sentence);
  if (!text.call.empty()) print_line("  " + text.call);
  for (const std::string& note : text.notes) print_line("  - " + note);
  print_line("");
}

void add_call(Page& page, const CallText& text) {
  if (text.sentence.empty()) return;
  page.add_heading("The Loader in Python");
  page.add_paragraph(text.sentence);
  if (!text.call.empty()) page.add_code(text.call);
  page.add_list("Notes on the Loader", text.notes);
}

}  // namespace shard::cli
