#pragma once

/// Compiles a function a second time for AVX2 and BMI2, and chooses at run time, so that one binary
/// suits any x86-64. Results must not depend on the choice, so floats need -ffp-contract=off.
/// Sanitizers are not ready when the loader chooses, and clang 19 fails to link some such
/// functions.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define SHARD_VECTOR_CLONES [[gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define SHARD_VECTOR_CLONES
#endif
