// Queues requests, and follows each through its redirects and retries.
#include "io/store/http_client.h"

#include <climits>
#include <cmath>
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

#include "base/message.h"
#include "base/rng.h"
#include "base/threads/cpus.h"
#include "base/threads/of_process.h"
#include "base/wording.h"
#include "formats/web/uri.h"
#include "io/engine/engine_selector.h"
#include "io/store/traffic.h"

namespace shard {
namespace {

using HttpClock = std::chrono::steady_clock;

constexpr unsigned max_requests_in_flight = 128;
constexpr unsigned max_transport_threads = 16;
constexpr unsigned max_redirects = 10;
/// A server that has never answered is more likely a wrong address than an outage.
constexpr unsigned attempts_at_unknown_server = 3;
constexpr double first_pause_seconds = 0.1;
constexpr double max_pause_seconds = 15;
/// The Hub's limits are for five minutes.
constexpr double max_asked_pause_seconds = 310;
constexpr std::size_t max_remembered_redirects = 20'000;
constexpr std::size_t max_error_bytes = 64 << 10;

struct SharedTransport {
  std::mutex mutex;
  network::Transport* transport = nullptr;

  network::Transport& get() {
    const std::scoped_lock lock(mutex);
    if (transport == nullptr) {
      transport =
          &network::component().make_transport(std::min(usable_cpus(), max_transport_threads));
    }
    return *transport;
  }
};

double longest_pause(unsigned failures) {
  return std::min(first_pause_seconds * std::exp2(failures - 1), max_pause_seconds);
}

/// From `Retry-After: 7`, or the Hub's `RateLimit: "api";r=0;t=7`.
double asked_pause(const HttpReply& reply) {
  const std::string limit = reply.header("ratelimit");
  const std::size_t at = limit.find(";t=");
  const std::string seconds = reply.status == 429 && at != std::string::npos
                                  ? limit.substr(at + 3, limit.find_first_of(";,", at + 3) - at - 3)
                                  : reply.header("retry-after");
  return std::min(parse_decimal(seconds).value_or(0), max_asked_pause_seconds);
}

}  // namespace

/// Decides when each attempt starts. The number in flight is halved when the service throttles, and
/// then grows by one with each round of successes.
class HttpClient::Scheduler {
 public:
  explicit Scheduler(HttpSettings given) : settings(std::move(given)) {}

  void run() {
    std::unique_lock lock(mutex_);
    while (!is_closed_) {
      if (waiting_.empty() || in_flight_ >= static_cast<unsigned>(limit_)) {
        changed_.wait(lock);
      } else if (const HttpClock::time_point due = waiting_.begin()->first;
                 due > HttpClock::now() && waits_for_stores()) {
        changed_.wait_until(lock, std::min(due, HttpClock::now() + std::chrono::milliseconds(200)));
      } else {
        const std::function<void()> begin = std::move(waiting_.extract(waiting_.begin()).mapped());
        ++in_flight_;
        lock.unlock();
        begin();
        lock.lock();
      }
    }
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    changed_.notify_one();
  }

  /// `begin` must lead to one call of release().
  void add(std::function<void()> begin, double pause_seconds) {
    const auto pause = std::chrono::duration_cast<HttpClock::duration>(
        std::chrono::duration<double>(pause_seconds));
    const std::scoped_lock lock(mutex_);
    waiting_.emplace(HttpClock::now() + pause, std::move(begin));
    changed_.notify_one();
  }

  void release(HttpClock::time_point begun, bool was_throttled) {
    const std::scoped_lock lock(mutex_);
    if (!was_throttled) {
      limit_ = std::min(limit_ + (1 / limit_), highest_limit_);
    } else if (begun > last_halved_) {  // the others of that burst count as one
      limit_ = std::max(std::min<double>(limit_, in_flight_) / 2, 1.0);
      last_halved_ = HttpClock::now();
    }
    --in_flight_;
    if (!waiting_.empty()) changed_.notify_one();
  }

  /// Where `address` last led on another host, or nothing.
  std::string redirect_of(const std::string& address) {
    const std::scoped_lock lock(mutex_);
    const auto found = redirects_.find(address);
    return found == redirects_.end() ? std::string() : found->second;
  }
  void remember_redirect(const std::string& address, const std::string& destination) {
    const std::scoped_lock lock(mutex_);
    if (redirects_.size() >= max_remembered_redirects) redirects_.clear();
    redirects_[address] = destination;
  }

  const HttpSettings settings;
  network::Transport& transport = of_process<SharedTransport>().get();
  std::atomic<bool> has_answered = false;
  std::atomic<HttpClock::time_point> last_heard{};

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<HttpClock::time_point, std::function<void()>> waiting_;
  unsigned in_flight_ = 0;
  double highest_limit_ = std::min(max_requests_in_flight, descriptor_allowance() / 2 + 1);
  double limit_ = highest_limit_;
  HttpClock::time_point last_halved_;
  bool is_closed_ = false;
  std::map<std::string, std::string> redirects_;
};

/// All attempts of one request.
class HttpClient::Attempts final : public network::Call,
                                   public std::enable_shared_from_this<Attempts> {
 public:
  Attempts(std::shared_ptr<Scheduler> scheduler, HttpRequest request, OnReply done)
      : scheduler_(std::move(scheduler)), request_(std::move(request)), done_(std::move(done)) {
    method = request_.method;
    body = request_.body;
    expected_bytes = request_.range ? request_.range->into.size() : 0;
    uses_proxy = scheduler_->settings.uses_proxy;
    ca_file = scheduler_->settings.ca_file;
  }

  void schedule(double pause_seconds) {
    scheduler_->add([self = shared_from_this()] { self->begin(); }, pause_seconds);
  }

  [[nodiscard]] double silence_seconds() const override {
    return std::min(scheduler_->settings.silence_seconds, waits_for_stores() ? HUGE_VAL : 2.0);
  }

  bool on_head(int status, web::Headers reply_headers) override {
    scheduler_->has_answered = true;
    scheduler_->last_heard = HttpClock::now();
    first_byte_seconds_ = std::chrono::duration<double>(HttpClock::now() - begun_).count();
    reply_.status = status;
    reply_.headers = std::move(reply_headers);
    if (request_.may_be_page && reply_.is_ok() && reply_.is_page()) return false;
    return !fills_range() || accept_range();
  }

  bool on_data(std::string_view data) override {
    scheduler_->last_heard.store(HttpClock::now(), std::memory_order_relaxed);
    if (!fills_range()) {
      reply_.body += data;
      if (reply_.body.size() <= (reply_.is_ok() ? max_reply_bytes : max_error_bytes)) return true;
      if (reply_.is_ok()) refusal_ = "the server's reply is larger than the limit of 32 MiB";
      return false;
    }
    const std::size_t count = std::min<std::uint64_t>(data.size(), range_end_ - received_);
    std::copy_n(as_bytes(data).begin(), count, request_.range->into.data() + received_);
    received_ += count;
    return count == data.size();
  }

  void on_end(network::CallEnd end, const std::string& cause) override {
    scheduler_->release(begun_, reply_.is_throttled());
    Traffic::count_request(is_retry_, reply_.is_throttled());
    if (fills_range()) Traffic::count_read(received_ - received_before_, first_byte_seconds_);
    has_progressed_ = received_ > most_received_;
    most_received_ = std::max(most_received_, received_);
    if (has_progressed_) failures_ = 0;
    const bool is_cut = end != network::CallEnd::complete && end != network::CallEnd::stopped;
    if (!refusal_.empty()) {
      fail(refusal_);
    } else if (end == network::CallEnd::refused) {
      fail(
          fmt::format("cannot connect to {}: {}. Check the address. If the server has a private "
                      "certificate authority, put its file in SSL_CERT_FILE",
                      web::origin_of(address), cause));
    } else if (fills_range() ? received_ < range_end_ : is_cut) {
      retry_or_fail(end, is_cut ? cause : "the reply ended early");
    } else if (!follow_redirect()) {
      retry_or_deliver();
    }
  }

 private:
  [[nodiscard]] bool fills_range() const { return request_.range && reply_.is_ok(); }

  /// Thousands of queued requests must not each wait for a dead service in turn.
  void require_service_alive() const {
    const HttpSettings& settings = scheduler_->settings;
    const std::chrono::duration<double> unheard =
        begun_ - std::max(created_, scheduler_->last_heard.load());
    if (unheard.count() < (settings.max_attempts * settings.silence_seconds) +
                              (2 * longest_pause(settings.max_attempts)))
      return;
    throw StoreError(
        StoreFault::other, request_.name,
        fmt::format("the server has not answered any request for {}. Check the network",
                    duration(unheard.count())));
  }

  void begin() try {
    begun_ = HttpClock::now();
    if (!reply_.is_throttled()) require_service_alive();
    reply_ = {};
    received_before_ = received_;
    HttpTarget target = request_.target();
    first_address_ = target.address;
    if (request_.follows_redirects && redirects_ == 0 && !has_dropped_redirect_)
      location_ = scheduler_->redirect_of(first_address_);
    address = location_.empty() ? first_address_ : location_;
    const bool is_same_origin =
        location_.empty() || web::origin_of(location_) == web::origin_of(first_address_);
    headers = is_same_origin ? std::move(target.headers) : web::Headers();
    for (const auto& [name, value] : headers) {
      require_usage(value.find_first_of("\r\n") == std::string::npos,
                    "the credentials contain a line break. Check where they are set");
    }
    headers["accept-encoding"] = "identity";
    headers["user-agent"] = fmt::format("shardpack/{}", version());
    if (request_.range && !request_.range->into.empty()) {
      const auto& [offset, into] = *request_.range;
      headers["range"] = fmt::format("bytes={}-{}", offset + received_, offset + into.size() - 1);
    }
    scheduler_->transport.start(shared_from_this());
  } catch (...) {
    scheduler_->release(begun_, false);
    std::exchange(done_, {})({}, std::current_exception());
  }

  /// Checks that the reply has the bytes that were asked for.
  bool accept_range() {
    const auto& [offset, into] = *request_.range;
    const std::string range = reply_.header("content-range");
    const std::optional<std::uint64_t> size = parse_unsigned(
        range.empty() ? reply_.header("content-length") : range.substr(range.rfind('/') + 1));
    if (range.empty() && offset == 0) received_ = received_before_ = 0;
    const bool starts_right = range.empty()
                                  ? offset == 0
                                  : range.starts_with(fmt::format("bytes {}-", offset + received_));
    if (!size || !starts_right || *size < offset + received_) {
      refusal_ =
          "the server does not support range requests, which shardpack needs. Use another server, "
          "such as nginx, or download the files first";
      return false;
    }
    if (received_ > 0 && (version_ != reply_.version() || object_bytes_ != *size)) {
      reply_.status = 412;
      return false;
    }
    version_ = reply_.version();
    object_bytes_ = *size;
    range_end_ = std::min<std::uint64_t>(into.size(), *size - offset);
    return true;
  }

  /// Returns whether another attempt follows.
  bool follow_redirect() {
    if (!request_.follows_redirects) return false;
    const bool was_remembered = !location_.empty() && redirects_ == 0;
    if (was_remembered && reply_.status / 100 == 4 && reply_.status != 416 &&
        reply_.status != 429) {
      location_.clear();  // a signed address expires
      has_dropped_redirect_ = true;
    } else if (reply_.status / 100 == 3 && reply_.headers.contains("location")) {
      location_ = web::resolve_reference(address, reply_.header("location"));
      const bool drops_tls = web::origin_of(address).starts_with("https:") &&
                             !web::origin_of(location_).starts_with("https:");
      if (drops_tls || ++redirects_ > max_redirects) {
        fail(drops_tls ? "the server redirects from HTTPS to an address that is not encrypted. "
                         "Use that address yourself, if you trust it"
                       : "the server redirects more than 10 times. Check the address");
        return true;
      }
    } else {
      if (redirects_ > 0 && fills_range() &&
          web::origin_of(address) != web::origin_of(first_address_))
        scheduler_->remember_redirect(first_address_, address);
      return false;
    }
    is_retry_ = false;
    schedule(0);
    return true;
  }

  /// Returns false if no attempt is left.
  bool retry(unsigned max_attempts) {
    if (++failures_ >= std::min(max_attempts, scheduler_->settings.max_attempts) ||
        !waits_for_stores())
      return false;
    const double longest = longest_pause(failures_);
    const auto thousandths = static_cast<double>(500 + Rng{nanoseconds_now()}.below(500));
    is_retry_ = true;
    schedule(has_progressed_ ? 0 : std::max(longest * thousandths / 1000, asked_pause(reply_)));
    return true;
  }

  void retry_or_fail(network::CallEnd end, const std::string& cause) {
    if (retry(scheduler_->has_answered ? UINT_MAX : attempts_at_unknown_server)) return;
    fail(fmt::format(
        "{} {} ({}): {}. Check the address and the network",
        end == network::CallEnd::not_connected ? "cannot connect to" : "lost the connection to",
        web::origin_of(address), counted(failures_, "attempt"), cause));
  }

  void retry_or_deliver() {
    reply_.range_bytes = received_;
    reply_.object_bytes = object_bytes_;
    const int status = reply_.status;
    const bool is_transient = status == 408 || status == 429 || (status >= 500 && status != 501);
    // The protocol comes first, since it may learn from any reply.
    if ((request_.should_retry && request_.should_retry(reply_)) || is_transient) {
      if (reply_.is_ok()) received_ = 0;
      if (retry(UINT_MAX)) return;
    }
    reply_.address = address;
    reply_.attempts = std::max(failures_, 1U);
    std::exchange(done_, {})(std::move(reply_), nullptr);
  }

  void fail(const std::string& why) {
    std::exchange(done_, {})(
        {}, std::make_exception_ptr(StoreError(StoreFault::other, request_.name, why)));
  }

  std::shared_ptr<Scheduler> scheduler_;
  HttpRequest request_;
  OnReply done_;

  HttpClock::time_point created_ = HttpClock::now();
  std::string first_address_;
  std::string location_;  ///< Where a redirect has led.
  unsigned redirects_ = 0;
  bool has_dropped_redirect_ = false;
  unsigned failures_ = 0;
  bool is_retry_ = false;
  std::string refusal_;

  // Of the range, in all attempts.
  std::size_t received_ = 0;
  std::size_t most_received_ = 0;
  std::size_t range_end_ = 0;
  std::string version_;
  std::uint64_t object_bytes_ = 0;

  // Of this attempt.
  HttpReply reply_;
  HttpClock::time_point begun_;
  double first_byte_seconds_ = 0;
  std::size_t received_before_ = 0;
  bool has_progressed_ = false;
};

HttpClient::HttpClient(HttpSettings settings) try
    : scheduler_(std::make_shared<Scheduler>(std::move(settings))) {
  std::thread([scheduler = scheduler_] { scheduler->run(); }).detach();
} catch (const std::system_error&) {
  throw Error(ErrorKind::io, {},
              "cannot start the threads for the network. Raise the limit on processes (ulimit -u)");
}

HttpClient::~HttpClient() { scheduler_->close(); }

void HttpClient::start(HttpRequest request, OnReply done) {
  std::make_shared<Attempts>(scheduler_, std::move(request), std::move(done))->schedule(0);
}

HttpReply HttpClient::send(HttpRequest request) {
  const auto reply = std::make_shared<std::promise<HttpReply>>();
  start(std::move(request), [reply](HttpReply last, const std::exception_ptr& failure) {
    failure ? reply->set_exception(failure) : reply->set_value(std::move(last));
  });
  return reply->get_future().get();
}

}  // namespace shard
