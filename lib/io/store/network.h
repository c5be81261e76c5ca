// The interface of the network component, a library that is loaded on demand because it needs
// libcurl and Expat. It knows no protocol above HTTP.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/common/bytes.h"
#include "formats/web/sigv4.h"

namespace shard::network {

struct XmlElement {
  std::string name;
  std::string text;
  std::vector<XmlElement> children;

  /// The first child of that name, or an empty element.
  [[nodiscard]] const XmlElement& operator[](std::string_view child_name) const {
    static const XmlElement none;
    for (const XmlElement& child : children) {
      if (child.name == child_name) return child;
    }
    return none;
  }
};

enum class CallEnd : std::uint8_t {
  complete,
  stopped,        ///< A callback returned false.
  not_connected,  ///< The name was not found, or nothing listens there.
  broken,         ///< The connection was cut, or fell silent.
  refused,        ///< Trying again would not help, as with a bad certificate.
};

/// One exchange with a server. The callbacks run on the transport's threads, and must not block.
class Call {
 public:
  virtual ~Call() = default;

  std::string method;
  std::string address;
  web::Headers headers;
  Bytes body;
  std::uint64_t expected_bytes = 0;  ///< Chooses the size of the receive buffer.
  bool uses_proxy = true;
  std::string ca_file;

  /// The call is broken if nothing moves for this long.
  [[nodiscard]] virtual double silence_seconds() const = 0;
  virtual bool on_head(int status, web::Headers reply_headers) = 0;
  virtual bool on_data(std::string_view data) = 0;
  /// Is called last, and exactly once. `cause` is libcurl's text.
  virtual void on_end(CallEnd end, const std::string& cause) = 0;
};

/// Runs calls on a few threads, and keeps their connections open. Thread-safe. It is never
/// destroyed, so that a process can exit, or be forked, while calls are in flight.
class Transport {
 public:
  virtual ~Transport() = default;
  virtual void start(std::shared_ptr<Call> call) = 0;
};

class NetworkComponent {
 public:
  virtual ~NetworkComponent() = default;
  /// Call it once in each process.
  [[nodiscard]] virtual Transport& make_transport(unsigned max_threads) const = 0;
  /// Nothing for text that is not XML, has a DTD, or is nested more than 16 deep.
  [[nodiscard]] virtual std::optional<XmlElement> parse_xml(std::string_view text) const = 0;
};

/// The component's one symbol. See base/component.h.
inline constexpr const char* entry_point_name = "shard_network_of_build";

/// Loads the component on first use. Throws an Error that tells how to get it, if it is missing.
const NetworkComponent& component();

}  // namespace shard::network
