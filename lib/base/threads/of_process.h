// of_process(): an object that all threads of a process share, and that a forked child makes anew.
#pragma once

#include <pthread.h>

namespace shard {

/// The object is never destroyed. A child abandons its parent's, because another thread may have
/// held its locks, and neither its threads nor its Buffers exist in the child. The constructor of T
/// runs during fork(), so it must do little.
template <class T>
T& of_process() {
  static T* object = [] {
    pthread_atfork(nullptr, nullptr, [] { object = new T; });
    return new T;
  }();
  return *object;
}

}  // namespace shard
