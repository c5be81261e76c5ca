#include "jobs/audit/list_file.h"

namespace shard::audit {

ListFile::ListFile(Path path) : path_(std::move(path)) {
  if (!path_.empty()) draft_ = File::create(folder_of(path_) / ("." + unique_name()));
}

ListFile::~ListFile() {
  std::error_code ignored;
  if (draft_) std::filesystem::remove(draft_->path(), ignored);
}

void ListFile::add_line(std::string_view line) {
  if (!draft_) return;
  pending_.append(line).append(1, '\n');
  if (pending_.size() >= 1 << 20) flush();
}

void ListFile::flush() {
  draft_->write(written_, as_bytes(pending_));
  written_ += pending_.size();
  pending_.clear();
}

void ListFile::commit() {
  if (!draft_) return;
  flush();
  draft_->sync();
  rename_file(draft_->path(), path_);
  draft_.reset();
}

}  // namespace shard::audit
