// Label Studio's exports, as rows of a table.
#pragma once

#include "formats/json/records.h"

namespace shard::labels {

/// Whether a row is a task of the full JSON export, or an annotation of JSON-MIN, CSV or TSV.
bool is_label_studio_row(const std::vector<json::Property>& row);

/// Makes columns of what lies under `data`, and of the first annotation's choices and texts. Each
/// address becomes the path that its file had before Label Studio took it.
void flatten_label_studio_row(std::vector<json::Property>& row);

}  // namespace shard::labels
