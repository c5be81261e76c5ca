// Implements FileRange, and copies pipes to scratch files so that they can be read twice.
#include "io/file_range.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace shard {
namespace {

File copy_stream(const Job& job, const File& stream, const Path& scratch_folder) {
  constexpr int poll_milliseconds = 100;
  pollfd watched{.fd = stream.descriptor(), .events = POLLIN};
  File copy = File::temporary(scratch_folder);
  std::vector<std::byte> buffer(256 << 10);
  for (std::uint64_t copied = 0;;) {
    // Polls with a timeout, so that the job can be cancelled while the writer stalls.
    do job.checkpoint();
    while (poll(&watched, 1, poll_milliseconds) <= 0);
    const ssize_t count = ::read(stream.descriptor(), buffer.data(), buffer.size());
    if (count == 0) return copy;
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count < 0) throw io_error(stream.path(), "read this input", errno);
    copy.write(copied, std::span(buffer).first(static_cast<std::size_t>(count)));
    copied += static_cast<std::uint64_t>(count);
  }
}

}  // namespace

FileRange FileRange::open(const Job& job, const Path& path, const Path& scratch_folder) {
  if (is_url(path)) return of(File::open(accept_path(path)), accept_path(path));
  const bool is_input = path == "-";
  std::error_code unknown;
  if (!is_input && !std::filesystem::is_fifo(path, unknown)) return of(File::open(path), path);
  const Path name = is_input ? "standard input" : path;
  const int descriptor =
      is_input ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) throw io_error(name, "open this input", errno);
  return of(copy_stream(job, File(descriptor, name), scratch_folder), name);
}

FileRange FileRange::of(File file, Path name) {
  const std::uint64_t size = file.size();
  return {std::make_shared<const File>(std::move(file)), 0, size, std::move(name)};
}

std::string FileRange::read(std::uint64_t at, std::size_t bytes) const {
  std::string text(std::min<std::uint64_t>(bytes, size - std::min(at, size)), '\0');
  if (!text.empty()) file->read_exactly(offset + at, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace shard
