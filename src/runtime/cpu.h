// Which build of the vector kernels this processor can run.
#pragma once

// MinGW cannot align the stack for AVX (GCC bug 54412). QB_PORTABLE is for testing.
#if defined(__x86_64__) && !defined(_WIN32) && !defined(QB_PORTABLE)
#define QB_HAS_AVX2_BUILD 1
#else
#define QB_HAS_AVX2_BUILD 0
#endif

namespace qb {

enum class Isa { portable, avx2 };

inline Isa best_isa() {
#if QB_HAS_AVX2_BUILD
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return Isa::avx2;
#endif
  return Isa::portable;
}

}  // namespace qb
