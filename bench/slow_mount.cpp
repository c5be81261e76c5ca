// slow_mount FOLDER FILES MICROSECONDS: mounts a made-up tree of small files, and answers each open
// and each stat after a delay, as a network file system's server would. Any number of them may
// wait at once. It ends at SIGTERM.
#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace {

/// Sends replies in order, each when it is due.
class ReplyQueue {
 public:
  explicit ReplyQueue(std::chrono::microseconds delay) : delay_(delay) {}

  void send_later(std::function<void()> reply) {
    const std::scoped_lock lock(mutex_);
    replies_.emplace_back(Clock::now() + delay_, std::move(reply));
    arrived_.notify_one();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void deliver(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (arrived_.wait(lock, stop, [this] { return !replies_.empty(); })) {
      const auto [due, reply] = std::move(replies_.front());
      replies_.pop_front();
      lock.unlock();
      std::this_thread::sleep_until(due);
      reply();
      lock.lock();
    }
  }

  std::chrono::microseconds delay_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<std::pair<Clock::time_point, std::function<void()>>> replies_;
  std::jthread sender_{[this](const std::stop_token& stop) { deliver(stop); }};
};

constexpr std::size_t file_bytes = 4000;
constexpr fuse_ino_t files_per_folder = 500;
constexpr fuse_ino_t first_folder = 2;
constexpr fuse_ino_t first_file = 1'000'000;

/// A name begins with its inode's number.
struct Tree {
  fuse_ino_t files = 0;
  ReplyQueue replies;

  static Tree& of(fuse_req_t request) { return *static_cast<Tree*>(fuse_req_userdata(request)); }

  /// The first inode in a folder, and how many there are.
  [[nodiscard]] std::pair<fuse_ino_t, fuse_ino_t> contents(fuse_ino_t folder) const {
    if (folder == FUSE_ROOT_ID)
      return {first_folder, (files + files_per_folder - 1) / files_per_folder};
    const fuse_ino_t before = (folder - first_folder) * files_per_folder;
    return {first_file + before, std::min(files_per_folder, files - before)};
  }
};

struct stat status_of(fuse_ino_t inode) {
  struct stat status{};
  status.st_ino = inode;
  status.st_nlink = inode < first_file ? 2 : 1;
  status.st_mode = inode < first_file ? S_IFDIR | 0555 : S_IFREG | 0444;
  status.st_size = file_bytes;
  return status;
}

/// Names are cached and attributes are not, so each call pays the delay exactly once.
void look_up(fuse_req_t request, fuse_ino_t folder, const char* name) {
  const auto [first, count] = Tree::of(request).contents(folder);
  const fuse_ino_t inode = std::strtoull(name, nullptr, 10);
  if (inode < first || inode >= first + count) {
    fuse_reply_err(request, ENOENT);
    return;
  }
  const fuse_entry_param entry{.ino = inode, .attr = status_of(inode), .entry_timeout = 3600};
  fuse_reply_entry(request, &entry);
}

void examine(fuse_req_t request, fuse_ino_t inode, fuse_file_info* /*file*/) {
  Tree::of(request).replies.send_later([=] {
    const struct stat status = status_of(inode);
    fuse_reply_attr(request, &status, 0);
  });
}

void open_any(fuse_req_t request, fuse_ino_t /*inode*/, fuse_file_info* file) {
  file->direct_io = 1;  // or the kernel would add a stat to a read
  Tree::of(request).replies.send_later(
      [request, opened = *file] { fuse_reply_open(request, &opened); });
}

void read_file(fuse_req_t request, fuse_ino_t /*inode*/, std::size_t bytes, off_t offset,
               fuse_file_info* /*file*/) {
  static const std::string content(file_bytes, 'x');
  const std::size_t begin = std::min(static_cast<std::size_t>(offset), file_bytes);
  fuse_reply_buf(request, content.data() + begin, std::min(bytes, file_bytes - begin));
}

void list(fuse_req_t request, fuse_ino_t folder, std::size_t bytes, off_t offset,
          fuse_file_info* /*file*/) {
  const auto [first, count] = Tree::of(request).contents(folder);
  std::string listing(bytes, '\0');
  std::size_t filled = 0;
  for (auto i = static_cast<fuse_ino_t>(offset); i < count; ++i) {
    const struct stat status = status_of(first + i);
    const std::string name = std::to_string(first + i) + (folder == FUSE_ROOT_ID ? "" : ".bin");
    const std::size_t needed = fuse_add_direntry(request, &listing[filled], bytes - filled,
                                                 name.c_str(), &status, static_cast<off_t>(i + 1));
    if (needed > bytes - filled) break;
    filled += needed;
  }
  fuse_reply_buf(request, listing.data(), filled);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  Tree tree{std::stoull(argv[2]), ReplyQueue(std::chrono::microseconds(std::stol(argv[3])))};
  const fuse_lowlevel_ops calls{.lookup = look_up,
                                .getattr = examine,
                                .open = open_any,
                                .read = read_file,
                                .opendir = open_any,
                                .readdir = list};
  fuse_args arguments = FUSE_ARGS_INIT(1, argv);
  fuse_session* session = fuse_session_new(&arguments, &calls, sizeof calls, &tree);
  if (session == nullptr || fuse_set_signal_handlers(session) != 0 ||
      fuse_session_mount(session, argv[1]) != 0) {
    return 2;
  }
  fuse_session_loop(session);
  fuse_session_unmount(session);
}
