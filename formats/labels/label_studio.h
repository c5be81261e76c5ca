// Label Studio exports: recognises their rows, and flattens them into ordinary columns.
#pragma once

#include "formats/json/records.h"

namespace shard::labels {

/// Whether a row is a task of the full JSON export, or an annotation of JSON-MIN, CSV or TSV.
bool is_label_studio_row(const std::vector<json::Property>& row);

/// Adds columns for the keys of `data`, for the first annotation's choices and texts, and
/// `task_file` for the path that the file had before it was imported into Label Studio.
void flatten_label_studio_row(std::vector<json::Property>& row);

}  // namespace shard::labels
