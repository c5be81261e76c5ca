// Finds the network component, and opens it.
#include "io/store/network.h"

#include "base/component.h"
#include "base/message.h"

namespace shard::network {

const NetworkComponent& component() {
  static const OpenedComponent opened =
      open_installed_component("libshard_network.so", entry_point_name, SHARD_NETWORK_BUILD);
  require_usage(opened.interface != nullptr,
                "URLs need shardpack's library libshard_network.so, which {}. Install shardpack "
                "again, with libcurl and Expat, or copy the data to a local disk",
                opened.load_error.empty() ? "is from another build"
                                          : "did not load (" + opened.load_error + ")");
  return *static_cast<const NetworkComponent*>(opened.interface);
}

}  // namespace shard::network
