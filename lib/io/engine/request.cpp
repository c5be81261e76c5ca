// Implements the state transitions of a Request.
#include "io/engine/request.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace shard {
namespace {

constexpr std::uint8_t max_retries = 8;

/// io_uring counts in 32 bits, and Linux moves less than 2 GiB in a call.
constexpr std::size_t max_call_bytes = std::size_t{1} << 30;

}  // namespace

Request Request::read(int file, std::uint64_t offset, std::span<std::byte> into,
                      std::size_t wanted) {
  Request request;
  request.step_ = Step::read;
  request.descriptor_ = file;
  request.offset_ = offset;
  request.memory_ = into;
  request.wanted_ = wanted;
  return request;
}

Request Request::read_file(int folder, const char* path, int open_flags, std::uint64_t offset,
                           std::span<std::byte> into, std::size_t wanted) {
  Request request = read(folder, offset, into, wanted);
  request.step_ = Step::open;
  request.path_ = path;
  request.open_flags_ = open_flags | O_RDONLY | O_CLOEXEC;
  return request;
}

Request Request::write(int file, std::uint64_t offset, std::span<std::byte> from) {
  Request request = read(file, offset, from, from.size());
  request.step_ = Step::write;
  return request;
}

Request Request::stamped() && {
  wants_stamp_ = true;
  return *this;
}

std::span<std::byte> Request::rest() const {
  return memory_.subspan(done_, std::min(memory_.size() - done_, max_call_bytes));
}

void Request::advance(long result) {
  if (step_ == Step::close) {
    step_ = Step::done;  // nothing was written, so a failure to close loses nothing
  } else if (step_ == Step::open) {
    opened(result);
  } else if (step_ == Step::restamp) {
    // A file that is gone from its server has changed, as its empty stamp will show.
    const int error = result == -ESTALE || result == -ENOENT ? 0 : static_cast<int>(-result);
    if (result != 0) stamp_ = {};
    if (!worth_retrying(error)) end(error);
  } else {
    transferred_some(result);
  }
}

void Request::opened(long result) {
  const auto error = static_cast<int>(-result);
  if (result >= 0) {
    descriptor_ = static_cast<int>(result);
    step_ = Step::read;
  } else if (error == EINVAL && (open_flags_ & O_DIRECT) != 0) {
    open_flags_ &= ~O_DIRECT;
  } else if (error == EPERM && (open_flags_ & O_NOATIME) != 0) {
    open_flags_ &= ~O_NOATIME;
  } else if (!worth_retrying(error)) {
    error_ = error;
    step_ = Step::done;
  }
}

void Request::transferred_some(long result) {
  if (result < 0) {
    const auto error = static_cast<int>(-result);
    if (!(error == EINVAL && fall_back_to_cache()) && !worth_retrying(error)) end(error);
  } else if (result == 0) {
    end(step_ == Step::write ? EIO : 0);
  } else {
    done_ += static_cast<std::size_t>(result);
    if (done_ >= wanted_) end(0);
  }
}

bool Request::worth_retrying(int error) {
  return error == EINTR || ((error == EAGAIN || error == ESTALE) && retries_++ < max_retries);
}

/// A file system may accept O_DIRECT and then refuse our alignment.
bool Request::fall_back_to_cache() {
  if (fell_back_) return false;
  fell_back_ = true;
  return fcntl(descriptor_, F_SETFL, open_flags_ & O_NOATIME) == 0;
}

void Request::end(int error) {
  error_ = error;
  if (error == 0 && wants_stamp_ && step_ == Step::read) {
    step_ = Step::restamp;
  } else {
    step_ = path_ != nullptr ? Step::close : Step::done;
  }
}

long Request::call() {
  switch (step_) {
    case Step::open:
      return os().open(descriptor_, path_, open_flags_);
    case Step::read:
      return os().read(descriptor_, offset(), rest());
    case Step::write:
      return os().write(descriptor_, offset(), rest());
    case Step::restamp:
      return os().restamp(descriptor_, stamp_);
    default:
      return close(descriptor_);
  }
}

}  // namespace shard
