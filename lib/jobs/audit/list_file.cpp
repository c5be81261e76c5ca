// Buffers lines into a temporary file, which commit() renames.
#include "jobs/audit/list_file.h"

namespace shard::audit {

ListFile::ListFile(Path path) : path_(std::move(path)) {
  if (!path_.empty()) temporary_ = File::create(folder_of(path_) / ("." + unique_name()));
}

ListFile::~ListFile() {
  std::error_code ignored;
  if (temporary_) std::filesystem::remove(temporary_->path(), ignored);
}

void ListFile::add_line(std::string_view line) {
  if (!temporary_) return;
  pending_.append(line).append(1, '\n');
  if (pending_.size() >= 1 << 20) flush();
}

void ListFile::flush() {
  temporary_->write(written_, as_bytes(pending_));
  written_ += pending_.size();
  pending_.clear();
}

void ListFile::commit() {
  if (!temporary_) return;
  flush();
  temporary_->sync();
  rename_file(temporary_->path(), path_);
  temporary_.reset();
}

}  // namespace shard::audit
