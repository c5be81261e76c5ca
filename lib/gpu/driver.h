// ProgramContexts: the calling program's own CUDA contexts, such as PyTorch's, in which batches are
// pinned. It uses the driver that the program has loaded, creates no context, and needs no toolkit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace shard::gpu {

struct ContextEvent {
  unsigned long long context_id = 0;
  void* event = nullptr;
};

/// Marks the work that had been queued at some time, on every stream of every GPU.
using WorkMarker = std::vector<ContextEvent>;

enum class DriverFault : std::uint8_t { none, broke_capture, other };

/// The primary contexts that are active when it is made. It is short-lived, and for one thread.
/// Once there is a fault(), every call returns false.
class ProgramContexts {
 public:
  ProgramContexts();
  ProgramContexts(const ProgramContexts&) = delete;
  ProgramContexts& operator=(const ProgramContexts&) = delete;
  ~ProgramContexts();

  /// False if the program has not used a GPU, if the driver is older than CUDA 12.5, or if a
  /// blocking stream is being captured. CUDA does not reveal captures of non-blocking streams.
  [[nodiscard]] bool are_usable() const { return !contexts_.empty() && !is_capturing_; }
  [[nodiscard]] DriverFault fault() const { return fault_; }

  /// Returns false if the driver refuses, which is not a fault.
  [[nodiscard]] bool pin(std::span<std::byte> pages);
  /// The driver may wait for all queued work.
  void unpin(std::span<std::byte> pages);

  /// Does not wait, but invalidates any capture of a CUDA graph that is in progress.
  [[nodiscard]] WorkMarker mark();
  /// Does not wait. Removes the events that have passed, and returns whether all have.
  [[nodiscard]] bool has_passed(WorkMarker& marker);

 private:
  struct ActiveContext {
    int device = 0;
    void* handle = nullptr;
    unsigned long long id = 0;  ///< Changes when the device is reset.
  };

  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const;
  void add_if_active(int number);
  bool succeeded(int status);
  int call_in(const ActiveContext& context, const std::function<int()>& work);

  std::unique_ptr<void, int (*)(void*)> library_;
  std::vector<ActiveContext> contexts_;
  bool is_capturing_ = false;
  DriverFault fault_ = DriverFault::none;
};

}  // namespace shard::gpu
