// The controls of the GPU fakes, as C functions that Python calls through ctypes.
#include <vector>

#include "fake/fake_control.h"

namespace {

/// The result is valid until the next call.
const char* held(std::string text) {
  static std::string last;
  last = std::move(text);
  return last.c_str();
}

using LateRead = std::shared_ptr<const std::string>;

std::vector<LateRead>& late_reads() {
  static std::vector<LateRead> reads;
  return reads;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void fake_reset(int driver_version, int devices, bool has_units, const char* failing_function) {
  late_reads().clear();
  shard::test::reset_fake({.driver_version = driver_version,
                           .devices = devices,
                           .failing_function = failing_function,
                           .jpeg_hardware = has_units,
                           .has_float_idct = true});
}

const char* fake_complaints() {
  std::string all;
  for (const std::string& complaint : shard::test::fake_report().complaints)
    all += complaint + '\n';
  return held(all);
}

std::size_t fake_live_resources() { return shard::test::fake_report().live_resources; }
std::size_t fake_device_bytes() { return shard::test::fake_report().device_bytes; }
void fake_forbid_slow_waits(bool is_forbidden) { shard::test::forbid_slow_waits(is_forbidden); }
void fake_select_device(int device) { shard::test::select_program_device(device); }

std::uintptr_t fake_create_stream() { return shard::test::create_program_stream(); }
void fake_finish_stream(std::uintptr_t stream) { shard::test::finish_stream(stream); }
void fake_set_stuck(std::uintptr_t stream, bool is_stuck) {
  shard::test::set_stream_stuck(stream, is_stuck);
}
void fake_begin_capture(std::uintptr_t stream) { shard::test::begin_capture(stream); }
bool fake_end_capture(std::uintptr_t stream) { return shard::test::end_capture(stream); }

/// Returns the number for fake_was_read().
std::size_t fake_queue_read(std::uintptr_t stream, const void* memory, std::size_t bytes) {
  late_reads().push_back(shard::test::queue_late_read(stream, memory, bytes));
  return late_reads().size() - 1;
}

bool fake_was_read(std::size_t read, const char* expected, std::size_t bytes) {
  return *late_reads().at(read) == std::string_view(expected, bytes);
}
}
#pragma GCC visibility pop
