// Decides whether the inputs are a corpus: tables of text, in which each row is a sample.
#pragma once

#include "reader/locate/inspection.h"

namespace shard {

/// Whether a file that the user named is JSON, JSON Lines, CSV, TSV or a workbook. It must not be a
/// folder. Throws Error.
bool is_named_table(const Path& path);

/// Whether a folder holds only tables that plainly have many samples each. Folders with a small
/// table for each sample, as of time series, are loose files.
bool is_corpus_folder(const FolderContents& contents);

}  // namespace shard
