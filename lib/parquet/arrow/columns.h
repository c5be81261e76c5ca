// FileColumns: what a Parquet or Arrow file's schema and metadata say of its columns.
#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <string>
#include <vector>

namespace shard::parquet {

struct FileColumns {
  FileColumns() = default;
  /// `notes` is the file's metadata, and may be null. Throws FormatError.
  FileColumns(const arrow::Schema& schema, const arrow::KeyValueMetadata* notes);

  /// For each column, a name of its own, or the field that it stands for.
  std::vector<std::string> names;
  /// For each of our own shared columns its fields, and otherwise none.
  std::vector<std::vector<std::string>> shared_fields;
  /// We wrote the file, and each column still has the type that we gave it.
  bool is_ours = false;
  /// As in RowReader.
  std::map<std::string, std::vector<std::string>> class_lists;
  std::map<std::string, std::string> time_zones;
};

}  // namespace shard::parquet
