// TableFile: the content of a file that holds a table, without compression, zip or workbook.
#pragma once

#include "source/files/text_file.h"

namespace shard::table {

struct TableFile {
  FileRange bytes;        ///< In a scratch file if they were unpacked. They keep the file's name.
  std::string extension;  ///< Of the content, in lower case: `.csv` for `a.CSV.gz` and `a.xlsx`.
  /// The bytes are a workbook's sheet as UTF-8 CSV, with one record for each of its rows.
  bool is_sheet = false;
};

/// Decides by content. A zip must be a workbook, or have only one file. Throws Error for damage,
/// for other spreadsheets, and beyond the context's `max_expansion`.
TableFile unpack_table(FileRange file, const TextContext& context);

/// The same, followed by decode_text().
TableFile unpack_text(FileRange file, const TextContext& context);

/// For a file that is read several times, or that must be a file of its own. Throws Error.
FileRange copy_to_scratch(const FileRange& range, const TextContext& context);

}  // namespace shard::table
