// Takes, renews and releases a Lease. Its object has four lines: machine, process, owner and count.
#include "writer/remote/lease.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "base/message.h"
#include "dataset/dataset_files.h"
#include "io/store/remote_file.h"
#include "writer/staging/writer_lock.h"

namespace shard {
namespace {

constexpr std::chrono::seconds lease_renewal_period{5};
constexpr double lease_expiry_seconds = 30;

/// Equal for two processes only if they can see each other's process IDs.
std::string this_machine() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  const std::uint64_t space = probe_status("/proc/self/ns/pid").stamp.inode;
  return boot.empty() || space == 0 ? unique_name() : fmt::format("{:016x}", hash64(boot, space));
}

/// So that a command can be resumed at once after it was killed.
bool has_died_here(const std::string& lease) {
  std::string machine;
  pid_t process = 0;
  std::istringstream(lease) >> machine >> process;
  return machine == this_machine() && process > 0 && kill(process, 0) != 0 && errno == ESRCH;
}

}  // namespace

Lease::Lease(const Url& dataset)
    : dataset_(dataset),
      object_(dataset.child(hidden_folder_name).child("lease")),
      store_(writable_store_of(dataset)),
      owner_(fmt::format("{}\n{}\n{}\n", this_machine(), getpid(), unique_name())) {
  const std::string earlier = await_turn();
  try {
    if (!write(earlier)) WriterLock::refuse(dataset.path());
    // Some stores accept the condition and ignore it.
    const auto again = store_.put(object_.key, as_bytes(owner_), "");
    honours_conditions_ = !again;
    version_ = again.value_or(version_);
  } catch (const StoreError& error) {
    if (error.fault() != StoreFault::rejected) throw;
    honours_conditions_ = false;
    write(std::nullopt);
  }
  renewer_ = std::thread([this] { keep_renewing(); });
}

Lease::~Lease() {
  {
    const std::scoped_lock lock(mutex_);
    is_released_ = true;
  }
  released_.notify_one();
  renewer_.join();
  try {
    if (is_held()) store_.remove(object_.key);
  } catch (const std::exception&) {
    return;  // it expires
  }
}

std::optional<Lease::Holder> Lease::current_holder() const {
  const std::optional<File> file = open_to_read_whole(object_.path());
  if (!file) return std::nullopt;
  return Holder{file->read_text(0, 1024), file->remote()->info().version};
}

std::string Lease::await_turn() const {
  const std::optional<Holder> first = current_holder();
  if (!first) return {};
  for (const Stopwatch clock;
       !has_died_here(first->text) && clock.seconds() < lease_expiry_seconds;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    const std::optional<Holder> now = current_holder();
    if (!now) return {};
    if (now->version != first->version || !waits_for_stores()) WriterLock::refuse(dataset_.path());
  }
  return first->version;
}

bool Lease::write(const WriteCondition& condition) {
  const std::string text = fmt::format("{}{}\n", owner_, renewals_++);
  std::optional<std::string> version = store_.put(object_.key, as_bytes(text), condition);
  if (!version) {
    // The reply to an earlier attempt may have been lost.
    const std::optional<Holder> holder = current_holder();
    if (holder && holder->text.starts_with(owner_)) version = holder->version;
  }
  version_ = version.value_or(version_);
  return version.has_value();
}

bool Lease::is_held() {
  if (!is_lost_) is_lost_ = !current_holder().value_or(Holder()).text.starts_with(owner_);
  return !is_lost_;
}

void Lease::require_held() {
  const std::scoped_lock lock(mutex_);
  if (!is_held()) require_not_lost();
}

void Lease::require_not_lost() const {
  if (!is_lost_) return;
  throw_usage_error(
      dataset_.path(),
      "another shardpack process has taken over this folder, perhaps while this one was paused or "
      "cut off, so this one has stopped. Run `shardcheck` on the folder to see what it contains");
}

void Lease::keep_renewing() {
  std::unique_lock lock(mutex_);
  while (!released_.wait_for(lock, lease_renewal_period, [this] { return is_released_; })) {
    try {
      // The condition is not enough: MinIO lets it pass once another writer has come and gone.
      if (!is_held()) return;
      is_lost_ = !write(honours_conditions_ ? WriteCondition(version_) : std::nullopt);
    } catch (const Error&) {
      continue;  // require_held() tells whether this has cost the lease
    }
  }
}

}  // namespace shard
