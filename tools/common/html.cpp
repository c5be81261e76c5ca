// Implements Page, with the reports' style sheet, and writes a report to its file.
#include "common/html.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/message.h"
#include "formats/common/text.h"
#include "formats/web/hashes.h"
#include "io/file.h"

namespace shard::cli {
namespace {

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --ink: #1c2430; --soft: #5b6675; --line: #d9dee5; --paper: #fff;
  --good: #17753f; --bad: #b3261e; --unsure: #8f5d00; --plain: #2457a6; }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ee; --soft: #9aa5b4; --line: #333b47;
  --paper: #14181e; --good: #55c184; --bad: #f0837a; --unsure: #e0b04f; --plain: #7fadf0; } }
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem; color: var(--ink);
  background: var(--paper); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { font-size: 1rem; color: var(--soft); }
h2 { font-size: 1.1rem; margin: 1.8rem 0 .5rem; break-after: avoid; }
.good { --tone: var(--good); } .bad { --tone: var(--bad); }
.unsure { --tone: var(--unsure); } .plain { --tone: var(--plain); }
.banner { border-left: .4rem solid var(--tone); padding: .2rem 1rem; font-size: 1.1rem; }
.banner strong { display: block; font-size: 2rem; line-height: 1.2; color: var(--tone); }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { text-align: left; vertical-align: top; padding: .3rem .9rem .3rem 0;
  border-bottom: 1px solid var(--line); }
th { color: var(--soft); font-weight: 500; } th, td:not(:last-child) { white-space: nowrap; }
td:last-child { min-width: 9rem; } th[scope=row] { width: 8rem; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; padding: .7rem; border: 1px solid var(--line); }
svg { display: block; width: 100%; margin: .5rem 0; font-size: 13px; break-inside: avoid; }
svg text { fill: var(--soft); } svg rect { fill: var(--tone); } svg line { stroke: var(--line); }
svg .mark { stroke: var(--ink); stroke-dasharray: 5 4; }
svg polyline { fill: none; stroke: var(--plain); stroke-width: 2; }
)";

}  // namespace

std::string escape_html(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      out += c;
    } else {
      out += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return out;
}

std::string data_url(std::string_view media_type, std::string_view bytes) {
  return fmt::format("data:{};base64,{}", media_type, web::to_base64(bytes));
}

void Page::add_element(std::string_view tag, std::string_view text) {
  body_ += fmt::format("<{}>{}</{}>\n", tag, escape_html(text), tag.substr(0, tag.find(' ')));
}

void Page::add_banner(std::string_view tone, std::string_view word, std::string_view sentence) {
  body_ += fmt::format("<p class=\"banner {}\"><strong>{}</strong> {}</p>\n", tone,
                       escape_html(word), escape_html(sentence));
}

void Page::add_list(std::string_view heading, const std::vector<std::string>& items) {
  if (items.empty()) return;
  add_heading(heading);
  body_ += "<ul>\n";
  for (const std::string& item : items) add_element("li", item);
  body_ += "</ul>\n";
}

void Page::add_table(const TextRow& heads, const std::vector<TextRow>& rows) {
  body_ += "<div class=\"scroll\"><table>\n";
  if (!heads.empty()) {
    body_ += "<tr>";
    for (const std::string& head : heads) add_element("th", head);
    body_ += "</tr>\n";
  }
  for (const TextRow& row : rows) {
    body_ += "<tr>";
    for (const std::string& cell : row) {
      add_element(heads.empty() && &cell == row.data() ? "th scope=\"row\"" : "td", cell);
    }
    body_ += "</tr>\n";
  }
  body_ += "</table></div>\n";
}

std::string Page::html() const {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:">
<title>{0}</title>
<style>{1}{3}</style>
<h1>{0}</h1>
{2}</html>
)",
                     escape_html(title_), style, body_, extra_style_);
}

void require_report_path(const std::string& path) {
  require_local_path(path);
  const FileType type = file_type(path);
  const std::string extension = ascii_lower(real_path(path).extension().native());
  if (type != FileType::missing &&
      (type != FileType::file || (extension != ".html" && extension != ".htm"))) {
    throw_usage_error(path,
                      "this path already exists and is not an HTML file, so the report will not "
                      "overwrite it. Choose another path");
  }
  if (extension == ".json")
    throw_usage_error(path, message("the report is an HTML page, so its name should end in .html. "
                                    "For JSON output, pass <json>"));
  const Path target = type == FileType::missing ? folder_of(path) / "." : Path(path);
  if (access(target.c_str(), W_OK) != 0) throw io_error(path, "write the report", errno);
}

std::optional<Error> write_report(const std::string& path, std::string_view page) try {
  write_file(path, page);
  return std::nullopt;
} catch (const Error& error) {
  return error;
}

}  // namespace shard::cli
