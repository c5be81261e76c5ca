// Implements ReadableFile for local files.
#include "io/readable_file.h"

namespace shard {
namespace {

class LocalFile final : public ReadableFile {
 public:
  explicit LocalFile(const Path& path) : file_(File::open(path)) {}

  [[nodiscard]] const Path& name() const override { return file_.path(); }
  [[nodiscard]] std::uint64_t size() const override { return file_.size(); }
  [[nodiscard]] std::size_t read_some(std::uint64_t offset,
                                      std::span<std::byte> into) const override {
    return file_.read_some(offset, into);
  }
  [[nodiscard]] const File* local() const override { return &file_; }

 private:
  File file_;
};

}  // namespace

std::unique_ptr<ReadableFile> open_local_file(const Path& path) {
  return std::make_unique<LocalFile>(path);
}

}  // namespace shard
