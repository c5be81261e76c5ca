// Releasing and taking the GIL in a way that survives the interpreter's exit.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

namespace shard::python {

/// At exit, Python ends a daemon thread that asks for the GIL by unwinding its stack, which aborts
/// the process in a destructor. Such a thread sleeps instead, as it does from Python 3.14 on.
template <class Take>
auto take_gil_or_sleep(Take take) {
  try {
    return take();
  } catch (abi::__forced_unwind&) {
    while (true) pause();
  }
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    take_gil_or_sleep([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// Runs Python's signal handlers, and throws what they raise. Call it without the GIL.
inline void check_signals() {
  const PyGILState_STATE state = take_gil_or_sleep(PyGILState_Ensure);
  const std::unique_ptr<const PyGILState_STATE, void (*)(const PyGILState_STATE*)> release(
      &state, [](const PyGILState_STATE* held) { PyGILState_Release(*held); });
  if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

}  // namespace shard::python
