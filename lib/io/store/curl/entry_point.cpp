// The one symbol that the network component exports.
#include "io/store/curl/transport.h"

namespace shard::network {
namespace {

class CurlComponent final : public NetworkComponent {
 public:
  [[nodiscard]] Transport& make_transport(unsigned max_threads) const override {
    return make_curl_transport(max_threads);
  }
  [[nodiscard]] std::optional<XmlElement> parse_xml(std::string_view text) const override {
    return parse_with_expat(text);
  }
};

}  // namespace
}  // namespace shard::network

extern "C" [[gnu::visibility("default")]] const void* shard_network_of_build(const char* build) {
  static const auto* const component = new shard::network::CurlComponent;
  return std::string_view(build) == SHARD_NETWORK_BUILD ? component : nullptr;
}
