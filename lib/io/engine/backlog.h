#pragma once

#include <deque>

#include "io/engine/engine.h"

namespace shard {

/// The requests that an engine has accepted and not yet begun. The engine provides the lock.
class Backlog {
 public:
  struct Item {
    Transfer* transfer = nullptr;
    Request* request = nullptr;
  };

  void add(Transfer& transfer) {
    transfer.begin();
    if (transfer.requests.empty()) return;
    // A write frees a buffer, so it does not queue behind thousands of small reads.
    const bool writes = transfer.requests.front().step() == Request::Step::write;
    (writes ? writes_ : reads_).push_back({&transfer, transfer.requests.data()});
  }

  [[nodiscard]] bool empty() const { return writes_.empty() && reads_.empty(); }

  Item take() {
    std::deque<Item>& queue = writes_.empty() ? reads_ : writes_;
    const Item item = queue.front();
    if (item.request == &item.transfer->requests.back()) {
      queue.pop_front();
    } else {
      ++queue.front().request;
    }
    return item;
  }

 private:
  // One item for each transfer, pointing at its next request.
  std::deque<Item> writes_;
  std::deque<Item> reads_;
};

}  // namespace shard
