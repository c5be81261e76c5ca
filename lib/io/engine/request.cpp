// Implements the state transitions of a Request.
#include "io/engine/request.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "io/store/remote_file.h"

namespace shard {
namespace {

constexpr std::uint8_t max_retries = 8;

/// io_uring counts in 32 bits, and Linux moves less than 2 GiB in a call.
constexpr std::size_t max_call_bytes = std::size_t{1} << 30;

/// The errors that concern one object have an errno, so that its sample can be skipped.
int errno_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const StoreError& error) {
    return error.fault() == StoreFault::missing  ? ENOENT
           : error.fault() == StoreFault::denied ? EACCES
                                                 : EIO;
  } catch (...) {
    return EIO;
  }
}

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

Request Request::read(const File& file, std::uint64_t offset, std::span<std::byte> into,
                      std::size_t wanted) {
  Request request = read(file.descriptor(), offset, into, wanted);
  request.remote_ = file.remote();
  if (file.remote() != nullptr) request.step_ = Step::fetch;
  return request;
}

Request Request::read_file(const File& folder, const char* path, int open_flags,
                           std::uint64_t offset, std::span<std::byte> into, std::size_t wanted) {
  Request request = read_file(folder.descriptor(), path, open_flags, offset, into, wanted);
  request.remote_ = folder.remote();
  if (folder.remote() != nullptr) request.step_ = Step::fetch;
  return request;
}

void Request::start_fetch(std::function<void()> on_done) {
  const Url& url = remote_->url();
  if (wanted_ == 0 && path_ == nullptr) {
    stamp_ = remote_->info().as_status().stamp;
    step_ = Step::done;
    on_done();
    return;
  }
  ObjectRead read{path_ != nullptr ? url.child(path_).key : url.key, remote_->info().version,
                  wanted_ == 0 ? 0 : offset_, memory_.first(wanted_)};
  store_of(url).read(std::move(read),
                     [this, on_done = std::move(on_done)](const ReadOutcome& outcome) {
                       done_ = outcome.bytes;
                       stamp_ = outcome.info.as_status().stamp;
                       failure_ = outcome.failure;
                       error_ = failure_ ? errno_of(failure_) : 0;
                       step_ = Step::done;
                       on_done();
                     });
}

void Request::throw_error(const Path& name) const {
  if (failure_) std::rethrow_exception(failure_);
  throw io_error(name, "read this file", error_);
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
