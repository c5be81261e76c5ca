// dispatch<kernel>(): runs a kernel with the vector instructions that this CPU has, under GCC and
// clang.
//
// A kernel is plain C++ or the compilers' vector extensions. On x86-64 it is compiled twice, for
// SSE2 and for AVX2 with BMI2. On arm64 it is compiled once, for NEON, which every such CPU has.
// Results must not depend on the choice, so floats need -ffp-contract=off.
#pragma once

/// Marks a kernel, and every function that it calls in a hot loop. What is not inlined stays SSE2.
#define SHARD_KERNEL [[gnu::always_inline]] inline

namespace shard {

inline bool cpu_has_avx2() noexcept {
#if defined(__x86_64__)
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
  return false;
#endif
}

/// Tests clear this, while no other thread runs, to compare the results of both versions.
inline bool uses_avx2 = cpu_has_avx2();  // NOLINT(*-avoid-non-const-global-variables)

template <auto kernel, class Signature = decltype(kernel)>
struct KernelVersions;

template <auto kernel, class Result, class... Parameters>
struct KernelVersions<kernel, Result (*)(Parameters...)> {
  [[gnu::noinline]] static Result portable(Parameters... arguments) { return kernel(arguments...); }

#if defined(__x86_64__)
  [[gnu::target("avx2,bmi,bmi2,lzcnt,movbe,popcnt")]] static Result avx2(Parameters... arguments) {
    return kernel(arguments...);
  }
  static Result best(Parameters... arguments) {
    return uses_avx2 ? avx2(arguments...) : portable(arguments...);
  }
#else
  static Result best(Parameters... arguments) { return portable(arguments...); }
#endif
};

/// Called as the kernel is: `dispatch<blend_rows>(in, out)`.
template <auto kernel>
inline constexpr auto dispatch = KernelVersions<kernel>::best;

}  // namespace shard
