// The fake CUDA runtime's streams, events and graph captures. Work runs when something waits for
// it.
#include <utility>

#include "fake_state.h"

using namespace shard::test;

struct CUevent_st {
  bool sleeps = false;
  int device = current_device();
  QueuePositions recorded;  ///< Empty if it never was.
  bool is_captured = false;
};

namespace {

/// What cudaEventQuery() and cudaEventSynchronize() check.
cudaError_t check_event(const FakeCall& call, const CUevent_st& event) {
  if (call.breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  if (call.fails()) return cudaErrorLaunchFailure;
  if (event.recorded.empty()) return refuse("wait for an event that was never recorded");
  if (!event.is_captured) return cudaSuccess;
  if (std::optional<FakeCapture>& capture = event.recorded.front().queue->capture) {
    capture->is_broken = true;
    call->complain("wait for an event of a running capture");
  }
  return cudaErrorCapturedEvent;
}

cudaError_t create_stream(const FakeCall& call, cudaStream_t* stream, unsigned flags) {
  if (call.fails()) return cudaErrorUnknown;
  *stream = call->add_stream(flags != cudaStreamNonBlocking);
  call->queue_of(*stream)->is_programs = false;
  ++call->handles;
  return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are NVIDIA's

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return create_stream(FakeCall(__func__), stream, flags);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return create_stream(FakeCall(__func__), stream, flags);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  FakeCall call(__func__);
  if (call.breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  FakeQueue* const queue = call->queue_of(stream);
  if (queue == nullptr) return cudaErrorInvalidResourceHandle;
  if (queue->capture) {
    queue->capture->is_broken = true;
    return refuse("wait for a stream that is being captured");
  }
  if (call->forbids_slow_waits && !is_reached(queue->end()))
    call->complain("cudaStreamSynchronize spins");
  if (!call.is_ignored()) call.wait_for(queue->end());
  return call.fails() ? cudaErrorLaunchFailure : cudaSuccess;  // a failed stream has ended too
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  FakeQueue* const queue = call.usable_queue(stream);
  if (queue == nullptr) return cudaErrorInvalidResourceHandle;
  if (event->recorded.empty()) return refuse("wait for an event that was never recorded");
  if (!call.is_ignored()) queue->push([] {}, event->recorded);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const FakeCall call(__func__);
  FakeQueue* const queue = call->queue_of(stream);
  if (queue == nullptr) return cudaErrorInvalidResourceHandle;
  // The real call returns at once, and the work goes on in memory that is about to be freed.
  if (!queue->pending.empty()) call->complain("released before its work");
  queue->done += std::exchange(queue->pending, {}).size();
  call->queues.erase({stream, queue->device});
  --call->handles;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  *event = call.adopt(new CUevent_st{.sleeps = (flags & cudaEventBlockingSync) != 0});
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  FakeQueue* const queue = call.usable_queue(stream);
  if (queue == nullptr) return cudaErrorInvalidResourceHandle;
  if (event->device != queue->device) return refuse("event of another device");
  event->recorded = queue->end();
  if (queue->is_programs && call->setup.ignores_program)
    event->recorded = {{queue->shared_from_this(), 0}};
  event->is_captured = queue->capture.has_value();
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const FakeCall call(__func__);
  if (const cudaError_t status = check_event(call, *event); status != cudaSuccess) return status;
  return call.is_ignored() || is_reached(event->recorded) ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  FakeCall call(__func__);
  if (const cudaError_t status = check_event(call, *event); status != cudaSuccess) return status;
  if (!event->sleeps) call->complain("cudaEventSynchronize spins");
  if (!call.is_ignored()) call.wait_for(event->recorded);
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  FakeCall(__func__).release(event);
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  if (!call.is_ignored()) std::swap(*mode, thread_capture_mode());
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  const FakeCall call(__func__);
  if (call.fails()) return cudaErrorUnknown;
  const FakeQueue* const queue = call->queue_of(stream);
  if (queue == nullptr) return cudaErrorInvalidResourceHandle;
  *status = cudaStreamCaptureStatusNone;
  if (call.is_ignored()) return cudaSuccess;
  if (call->is_implicitly_captured(*queue)) return cudaErrorStreamCaptureImplicit;
  if (queue->capture) {
    *status = queue->capture->is_broken ? cudaStreamCaptureStatusInvalidated
                                        : cudaStreamCaptureStatusActive;
  }
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  const FakeCall call(__func__);
  FakeQueue* const queue = call->queue_of(stream);
  if (queue == nullptr || queue->is_legacy || queue->capture) return cudaErrorIllegalState;
  queue->capture = FakeCapture{.mode = mode};
  return cudaSuccess;
}

/// The graph is always null.
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const FakeCall call(__func__);
  FakeQueue* const queue = call->queue_of(stream);
  if (queue == nullptr || !queue->capture) return cudaErrorIllegalState;
  *graph = nullptr;
  return std::exchange(queue->capture, {})->is_broken ? cudaErrorStreamCaptureInvalidated
                                                      : cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t /*graph*/) { return cudaSuccess; }

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
