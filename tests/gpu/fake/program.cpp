// Plays the program that takes the batches: its streams, its reads and its graph captures.
#include <stdexcept>

#include "fake_state.h"

namespace shard::test {
namespace {

cudaStream_t as_stream(std::uintptr_t stream) { return reinterpret_cast<cudaStream_t>(stream); }

FakeQueue& program_queue(std::uintptr_t stream) {
  FakeQueue* const queue = world().queue_of(as_stream(stream));
  if (queue == nullptr) throw std::invalid_argument("the test names a stream that does not exist");
  return *queue;
}

std::string read_if_allocated(const void* memory, std::size_t bytes) {
  if (world().allocated.device_of(memory, bytes)) return {static_cast<const char*>(memory), bytes};
  world().complain("the program reads memory that is not allocated");
  return {};
}

}  // namespace

std::uintptr_t create_program_stream(bool is_blocking) {
  return reinterpret_cast<std::uintptr_t>(FakeCall(__func__)->add_stream(is_blocking));
}

void select_program_device(int device) { current_device() = device; }

std::string read_device_memory(const void* memory, std::size_t bytes) {
  const FakeCall call;
  return read_if_allocated(memory, bytes);
}

std::shared_ptr<const std::string> queue_late_read(std::uintptr_t stream, const void* memory,
                                                   std::size_t bytes) {
  const FakeCall call;
  const auto result = std::make_shared<std::string>();
  program_queue(stream).push([=] { *result = read_if_allocated(memory, bytes); });
  return result;
}

void finish_stream(std::uintptr_t stream) {
  FakeCall call;
  call.wait_for(program_queue(stream).end());
}

void set_stream_stuck(std::uintptr_t stream, bool is_stuck) {
  const FakeCall call;
  program_queue(stream).is_stuck = is_stuck;
  FakeCall::wake_waiters();
}

void begin_capture(std::uintptr_t stream) {
  if (cudaStreamBeginCapture(as_stream(stream), cudaStreamCaptureModeGlobal) != cudaSuccess)
    throw std::invalid_argument("the test names a stream that cannot be captured");
}

bool end_capture(std::uintptr_t stream) {
  cudaGraph_t graph = nullptr;
  return cudaStreamEndCapture(as_stream(stream), &graph) == cudaSuccess;
}

}  // namespace shard::test
