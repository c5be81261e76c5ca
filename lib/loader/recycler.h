#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace shard::loading {

/// Lends objects out, and takes each back when its last holder lets go, on whichever thread. Fresh
/// pages cost more than filling them does. What is lent may outlive the recycler.
template <class T>
class Recycler {
 public:
  /// One that has come back, or else a new one.
  std::shared_ptr<T> lend() {
    std::unique_ptr<T> item;
    if (const std::scoped_lock lock(stock_->mutex); !stock_->items.empty()) {
      item = std::move(stock_->items.back());
      stock_->items.pop_back();
    }
    return lend(item ? std::move(item) : std::make_unique<T>());
  }

  std::shared_ptr<T> lend(std::unique_ptr<T> item) {
    return {item.release(), [home = std::weak_ptr(stock_)](T* returned) {
              std::unique_ptr<T> owned(returned);
              if (const std::shared_ptr<Stock> stock = home.lock()) {
                const std::scoped_lock lock(stock->mutex);
                stock->items.push_back(std::move(owned));
              }
            }};
  }

  /// Gives up all that have come back, if there are at least so many.
  std::vector<std::unique_ptr<T>> collect(std::size_t at_least) {
    std::vector<std::unique_ptr<T>> items;
    const std::scoped_lock lock(stock_->mutex);
    if (stock_->items.size() >= at_least) items.swap(stock_->items);
    return items;
  }

 private:
  struct Stock {
    std::mutex mutex;
    std::vector<std::unique_ptr<T>> items;
  };

  std::shared_ptr<Stock> stock_ = std::make_shared<Stock>();
};

}  // namespace shard::loading
