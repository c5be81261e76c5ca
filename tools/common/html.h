// Page: builds a report as one self-contained HTML file, with no script, font or link to a file.
#pragma once

#include <shard/error.h>

#include <string>
#include <vector>

namespace shard::cli {

/// Safe as an element's content and as a quoted attribute. Control characters become `\xNN`.
std::string escape_html(std::string_view text);

/// The bytes themselves as an address, for the `src` of an element.
std::string data_url(std::string_view media_type, std::string_view bytes);

using TextRow = std::vector<std::string>;

/// Builds a page from top to bottom. All text is escaped, except the argument of add_markup().
class Page {
 public:
  /// `extra_style` is CSS that follows the common style sheet.
  explicit Page(std::string title, std::string_view extra_style = {})
      : title_(std::move(title)), extra_style_(extra_style) {}

  /// `tone` is `good`, `bad`, `unsure` or `plain`.
  void add_banner(std::string_view tone, std::string_view word, std::string_view sentence);
  void add_heading(std::string_view text) { add_element("h2", text); }
  void add_paragraph(std::string_view text) { add_element("p", text); }
  void add_code(std::string_view text) { add_element("pre", text); }
  /// With no items there is no heading either.
  void add_list(std::string_view heading, const std::vector<std::string>& items);
  /// Without `heads`, the first cell of each row is that row's heading.
  void add_table(const TextRow& heads, const std::vector<TextRow>& rows);
  /// The first row contains the column headings.
  void add_headed_table(const std::vector<TextRow>& rows) {
    add_table(rows.front(), {rows.begin() + 1, rows.end()});
  }
  void add_markup(std::string_view html) { body_ += html; }

  /// The number of bytes added so far.
  [[nodiscard]] std::size_t size() const { return body_.size(); }
  [[nodiscard]] std::string html() const;

 private:
  void add_element(std::string_view tag, std::string_view text);

  std::string title_;
  std::string extra_style_;
  std::string body_;
};

/// Throws Error if a report could not be written there, or would replace some other kind of file.
/// Call it before the job, so that no work is wasted.
void require_report_path(const std::string& path);

/// Returns any failure instead of throwing, so that the result of a long run is still printed.
std::optional<Error> write_report(const std::string& path, std::string_view page);

}  // namespace shard::cli
