// Runs HTTP calls on libcurl's multi interface, with one event loop for each thread.
#include "io/store/curl/transport.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

namespace shard::network {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr std::size_t max_header_bytes = 256 << 10;
/// Another thread starts when each has this many calls.
constexpr std::size_t calls_for_a_thread = 4;
constexpr long max_idle_connections = 256;

CallEnd classify(CURLcode code) {
  switch (code) {
    case CURLE_OK:
      return CallEnd::complete;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
      return CallEnd::not_connected;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return CallEnd::refused;
    default:
      return CallEnd::broken;
  }
}

/// A call in flight, with its handle.
class Exchange {
 public:
  explicit Exchange(std::shared_ptr<Call> call) : call_(std::move(call)) {
    set(CURLOPT_URL, call_->address.c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    // Many connections carry more than the streams of one HTTP/2 connection.
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_BUFFERSIZE,
        static_cast<long>(std::clamp<std::uint64_t>(call_->expected_bytes, 16 << 10, 256 << 10)));
    if (!call_->uses_proxy) set(CURLOPT_PROXY, "");
    if (!call_->ca_file.empty()) {
      set(CURLOPT_CAINFO, call_->ca_file.c_str());
      // With a folder of certificates too, a new connection takes 36 ms of CPU instead of 5.
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    set_method();
    for (const auto& [name, value] : call_->headers)
      headers_ = curl_slist_append(headers_, (name + ": " + value).c_str());
    headers_ = curl_slist_append(headers_, "Expect:");
    set(CURLOPT_HTTPHEADER, headers_);
    set_callbacks();
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() {
    curl_easy_cleanup(handle_);
    curl_slist_free_all(headers_);
  }

  [[nodiscard]] CURL* handle() const { return handle_; }
  [[nodiscard]] bool is_silent(SteadyClock::time_point now) const {
    return std::chrono::duration<double>(now - last_activity_).count() > call_->silence_seconds();
  }

  void end(CURLcode code) {
    if (is_stopped_) {
      call_->on_end(CallEnd::stopped, {});
    } else if (code == CURLE_OK && !has_head_) {
      call_->on_end(CallEnd::broken, "the reply ended within its headers");
    } else {
      call_->on_end(classify(code), error_[0] != '\0' ? error_.data() : curl_easy_strerror(code));
    }
  }
  void end_in_silence() {
    double connect_seconds = 0;
    long sent_bytes = 0;
    curl_easy_getinfo(handle_, CURLINFO_CONNECT_TIME, &connect_seconds);
    curl_easy_getinfo(handle_, CURLINFO_REQUEST_SIZE, &sent_bytes);
    const bool has_connected = connect_seconds > 0 || sent_bytes > 0;
    call_->on_end(has_connected ? CallEnd::broken : CallEnd::not_connected,
                  has_connected ? "the server fell silent" : "the connection timed out");
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_, option, value);
  }

  void set_method() {
    if (call_->method == "HEAD") {
      set(CURLOPT_NOBODY, 1L);
    } else if (call_->method != "GET") {
      set(CURLOPT_CUSTOMREQUEST, call_->method.c_str());
    }
    if (call_->method != "PUT" && call_->method != "POST") return;
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(call_->body.size()));
    set(CURLOPT_UPLOAD_BUFFERSIZE,
        static_cast<long>(std::clamp<std::size_t>(call_->body.size(), 16 << 10, 256 << 10)));
  }

  template <std::size_t (Exchange::*Method)(std::span<char>)>
  static std::size_t forward(char* data, std::size_t /*one*/, std::size_t size, void* exchange) {
    auto& self = *static_cast<Exchange*>(exchange);
    self.last_activity_ = SteadyClock::now();
    return (self.*Method)({data, size});
  }

  void set_callbacks() {
    set(CURLOPT_HEADERFUNCTION, forward<&Exchange::take_header>);
    set(CURLOPT_WRITEFUNCTION, forward<&Exchange::take_data>);
    set(CURLOPT_READFUNCTION, forward<&Exchange::give_data>);
    // libcurl sends a request again by itself if a kept connection turns out to be closed.
    set(
        CURLOPT_SEEKFUNCTION, +[](void* exchange, curl_off_t offset, int) {
          static_cast<Exchange*>(exchange)->sent_ = static_cast<std::size_t>(offset);
          return int{CURL_SEEKFUNC_OK};
        });
    set(
        CURLOPT_SOCKOPTFUNCTION, +[](void*, curl_socket_t socket, curlsocktype) {
          fcntl(socket, F_SETFD, FD_CLOEXEC);
          return int{CURL_SOCKOPT_OK};
        });
    for (const CURLoption option :
         {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA})
      set(option, this);
  }

  std::size_t take_header(std::span<char> data) {
    if ((header_bytes_ += data.size()) > max_header_bytes) return 0;
    std::string_view line(data.data(), data.size());
    line = line.substr(0, line.find_last_not_of("\r\n\t ") + 1);
    if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      std::string name(line.substr(0, colon));
      for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
      reply_headers_[name] =
          line.substr(std::min(line.find_first_not_of("\t ", colon + 1), line.size()));
    }
    if (!line.empty() || has_head_) return data.size();
    long status = 0;
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &status);
    web::Headers headers = std::exchange(reply_headers_, {});
    has_head_ = status >= 200;
    is_stopped_ = has_head_ && !call_->on_head(static_cast<int>(status), std::move(headers));
    return is_stopped_ ? 0 : data.size();
  }

  std::size_t take_data(std::span<char> data) {
    is_stopped_ = !call_->on_data({data.data(), data.size()});
    return is_stopped_ ? 0 : data.size();
  }

  std::size_t give_data(std::span<char> room) {
    const std::size_t count = as_text(call_->body).copy(room.data(), room.size(), sent_);
    sent_ += count;
    return count;
  }

  std::shared_ptr<Call> call_;
  CURL* handle_ = curl_easy_init();
  curl_slist* headers_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> error_{};
  web::Headers reply_headers_;
  std::size_t header_bytes_ = 0;
  std::size_t sent_ = 0;
  bool has_head_ = false;
  bool is_stopped_ = false;
  SteadyClock::time_point last_activity_ = SteadyClock::now();
};

class EventLoop {
 public:
  /// Throws std::system_error if no thread can be started.
  EventLoop() {
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, max_idle_connections);
    std::thread([this] { run(); }).detach();
  }

  /// Is held whenever the loop's thread may be inside a TLS library.
  std::mutex work_mutex;

  [[nodiscard]] std::size_t calls() const { return calls_; }

  void start(std::shared_ptr<Call> call) {
    ++calls_;
    {
      const std::scoped_lock lock(mutex_);
      arrived_.push_back(std::move(call));
    }
    curl_multi_wakeup(multi_);
  }

 private:
  [[noreturn]] void run() {
    // Among them SIGPIPE, which TLS libraries cause. The others are for the program's own threads.
    sigset_t all{};
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    while (true) {
      std::unique_lock working(work_mutex);
      add_arrived();
      int running = 0;
      curl_multi_perform(multi_, &running);
      end_finished();
      end_silent();
      working.unlock();
      curl_multi_poll(multi_, nullptr, 0, exchanges_.empty() ? 60'000 : 200, nullptr);
    }
  }

  void add_arrived() {
    std::unique_lock lock(mutex_);
    const std::vector<std::shared_ptr<Call>> calls = std::exchange(arrived_, {});
    lock.unlock();
    for (const std::shared_ptr<Call>& call : calls) {
      const auto added = exchanges_.emplace(exchanges_.end(), call);
      if (curl_multi_add_handle(multi_, added->handle()) == CURLM_OK) continue;
      added->end(CURLE_OUT_OF_MEMORY);
      remove(added);
    }
  }

  void end_finished() {
    int left = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi_, &left)) {
      const auto found = std::ranges::find(exchanges_, message->easy_handle, &Exchange::handle);
      found->end(message->data.result);
      remove(found);
    }
  }

  /// libcurl's own limit on speed averages over several seconds, and does not cover connecting.
  void end_silent() {
    const SteadyClock::time_point now = SteadyClock::now();
    for (auto next = exchanges_.begin(); next != exchanges_.end();) {
      const auto exchange = next++;
      if (!exchange->is_silent(now)) continue;
      exchange->end_in_silence();
      remove(exchange);
    }
  }

  void remove(std::list<Exchange>::iterator exchange) {
    curl_multi_remove_handle(multi_, exchange->handle());
    exchanges_.erase(exchange);
    --calls_;
  }

  CURLM* multi_ = curl_multi_init();
  std::list<Exchange> exchanges_;
  std::atomic<std::size_t> calls_ = 0;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Call>> arrived_;
};

class CurlTransport final : public Transport {
 public:
  explicit CurlTransport(unsigned max_threads) : max_threads_(max_threads) {
    loops_.emplace_back();
  }

  void start(std::shared_ptr<Call> call) override {
    const std::scoped_lock lock(mutex_);
    EventLoop* idlest = &*std::ranges::min_element(loops_, {}, &EventLoop::calls);
    if (idlest->calls() >= calls_for_a_thread && loops_.size() < max_threads_) {
      try {
        idlest = &loops_.emplace_back();
      } catch (const std::system_error&) {
        max_threads_ = loops_.size();
      }
    }
    idlest->start(std::move(call));
  }

  void pause() {
    mutex_.lock();
    for (EventLoop& loop : loops_) loop.work_mutex.lock();
  }
  void resume() {
    for (EventLoop& loop : loops_) loop.work_mutex.unlock();
    mutex_.unlock();
  }

 private:
  std::size_t max_threads_;
  std::mutex mutex_;
  std::list<EventLoop> loops_;
};

/// The transport of this process, if it has one yet.
struct CurrentTransport {
  std::mutex mutex;
  CurlTransport* transport = nullptr;

  static CurrentTransport& get() {
    static auto* const current = new CurrentTransport;
    return *current;
  }
  static void pause() {
    get().mutex.lock();
    if (get().transport != nullptr) get().transport->pause();
  }
  static void resume() {
    if (get().transport != nullptr) get().transport->resume();
    get().mutex.unlock();
  }
  static void abandon() {
    get().transport = nullptr;
    get().mutex.unlock();
  }
};

}  // namespace

Transport& make_curl_transport(unsigned max_threads) {
  [[maybe_unused]] static const bool is_started = [] {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    // A child must not inherit a lock that a loop holds. And OpenSSL frees its state at exit, by a
    // handler that it has registered before ours, and that therefore runs after it.
    pthread_atfork(CurrentTransport::pause, CurrentTransport::resume, CurrentTransport::abandon);
    return std::atexit(CurrentTransport::pause) == 0;
  }();
  const std::scoped_lock lock(CurrentTransport::get().mutex);
  return *(CurrentTransport::get().transport = new CurlTransport(max_threads));
}

}  // namespace shard::network
