// One kernel template, built for AVX2 with FMA and for any processor, and chosen at run time.
//
// A kernel is a struct with `template <Index W> QB_INLINE static ... run(...)`, W being the doubles
// in a vector. All that it calls on vectors must be QB_INLINE too, so that it is compiled inside
// the AVX2 function. Vectors pass by pointer: passing them by value changes the ABI.
#pragma once

#include "runtime/runtime.h"

#define QB_INLINE inline __attribute__((always_inline))
#define QB_UNROLL _Pragma("GCC unroll 16")

namespace qb {

// Doubles in the widest vector. Table rows are padded to a multiple of it.
constexpr Index kMaxLanes = 4;

template <Index W>
struct Simd;

// Aligned as a double is, so that any double* may be read as vectors.
template <>
struct Simd<2> {
  typedef double Vec __attribute__((vector_size(16), aligned(8), may_alias));
};

template <>
struct Simd<4> {
  typedef double Vec __attribute__((vector_size(32), aligned(8), may_alias));
};

#if QB_HAS_AVX2_BUILD
template <class Kernel, class... Args>
__attribute__((target("avx2,fma"))) auto run_avx2(const Args&... args) {
  return Kernel::template run<4>(args...);
}
#endif

template <class Kernel, class... Args>
auto dispatch([[maybe_unused]] Isa isa, const Args&... args) {
#if QB_HAS_AVX2_BUILD
  if (isa == Isa::avx2) return run_avx2<Kernel>(args...);
#endif
  return Kernel::template run<2>(args...);
}

}  // namespace qb
