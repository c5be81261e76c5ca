// The controls of the fake libcuda.so.1: what a program and its GPU would do.
#pragma once

#include <cstddef>

extern "C" {

/// Initialises CUDA, and makes the primary context of one more GPU active. There are three GPUs.
void begin_using_gpu();
/// Like cudaDeviceReset() on the first GPU, and then a new context.
void reset_gpu();
/// On the GPU that became active last. From pageable memory, CUDA reads the source at once. From
/// pinned memory, it does so only in finish_copies().
void copy_without_blocking(void* to, const void* from, std::size_t bytes);
/// Runs the oldest copies, until at most `left` are queued.
void finish_copies(std::size_t left);

/// Captures a graph in global mode. PyTorch's streams are not blocking.
void begin_capture(bool is_blocking_stream);
/// Returns whether the capture was still valid.
bool end_capture();
/// From now on, the function of this name fails.
void fail_calls(const char* name);

bool is_pinned(const void* address);
std::size_t pinned_ranges();
std::size_t times_pinned();
std::size_t queued_copies();
std::size_t live_events();
std::size_t driver_calls();
}
