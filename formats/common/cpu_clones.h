// SHARD_VECTOR_CLONES: compiles a function a second time for AVX2 and BMI2, chosen at run time.
#pragma once

/// One binary then suits any x86-64. Results must not depend on the choice, so floats need
/// -ffp-contract=off. Off for sanitizers, which are not ready when ld.so chooses, and for
/// clang, since version 19 fails to link some cloned functions.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define SHARD_VECTOR_CLONES [[gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define SHARD_VECTOR_CLONES
#endif
