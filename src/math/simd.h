// One kernel template, built for AVX-512, for AVX2 and for any processor, and chosen at run time.
//
// A kernel is a struct with `template <Index W> QB_INLINE static ... run(...)`, W being the doubles
// in a vector. All that it calls on vectors must be QB_INLINE too, so that it is compiled inside
// the AVX2 function. Vectors pass by pointer or within a struct: by value they change the ABI, and
// clang takes a reference to one to be aligned to its whole size.
#pragma once

#include <cstdint>
#include <type_traits>

#include "runtime/runtime.h"

#define QB_INLINE inline __attribute__((always_inline))
#define QB_UNROLL _Pragma("GCC unroll 16")

namespace qb {

// Doubles in the widest vector that dispatch() uses. Table rows are padded to a multiple of it.
constexpr Index kMaxLanes = 4;
constexpr Index kVectorBytes = kMaxLanes * Index{sizeof(double)};

// Aligned as a double is, so that any double* may be read as vectors.
template <Index W>
struct VectorTypes;

template <>
struct VectorTypes<2> {
  typedef double Vec __attribute__((vector_size(16), aligned(8), may_alias));
  typedef std::uint64_t Bits __attribute__((vector_size(16), aligned(8)));
  typedef float Floats __attribute__((vector_size(16), aligned(4), may_alias));
  typedef float HalfFloats __attribute__((vector_size(8), aligned(4), may_alias));
};

template <>
struct VectorTypes<4> {
  typedef double Vec __attribute__((vector_size(32), aligned(8), may_alias));
  typedef std::uint64_t Bits __attribute__((vector_size(32), aligned(8)));
  typedef float Floats __attribute__((vector_size(32), aligned(4), may_alias));
  typedef float HalfFloats __attribute__((vector_size(16), aligned(4), may_alias));
};

template <>
struct VectorTypes<8> {
  typedef double Vec __attribute__((vector_size(64), aligned(8), may_alias));
  typedef std::uint64_t Bits __attribute__((vector_size(64), aligned(8)));
  typedef float Floats __attribute__((vector_size(64), aligned(4), may_alias));
  typedef float HalfFloats __attribute__((vector_size(32), aligned(4), may_alias));
};

// W floats.
template <Index W>
struct HalfOf {
  using Vec = typename VectorTypes<W>::HalfFloats;
};

template <Index W>
struct Simd : VectorTypes<W> {
  using Vec = typename VectorTypes<W>::Vec;

  QB_INLINE static Vec* at(double* values) { return reinterpret_cast<Vec*>(values); }
  QB_INLINE static const Vec* at(const double* values) {
    return reinterpret_cast<const Vec*>(values);
  }

  QB_INLINE static double sum(const Vec* x) {
    double total = 0;
    QB_UNROLL for (Index w = 0; w < W; ++w) total += (*x)[w];
    return total;
  }
};

// The vector of W doubles, or of twice as many floats.
template <Index W, class Number>
struct Pack : Simd<W> {
  static constexpr Index kCount = W;
};

template <Index W>
struct Pack<W, float> {
  using Vec = typename VectorTypes<W>::Floats;
  static constexpr Index kCount = 2 * W;

  QB_INLINE static Vec* at(float* values) { return reinterpret_cast<Vec*>(values); }
  QB_INLINE static const Vec* at(const float* values) {
    return reinterpret_cast<const Vec*>(values);
  }
};

template <Index W, class Number>
QB_INLINE void add_to_doubles(const Number* values, Index count, double* out) {
  using Vec = typename Simd<W>::Vec;
  using HalfFloats = typename VectorTypes<W>::HalfFloats;
  Index k = 0;
  for (; k + W <= count; k += W) {
    if constexpr (std::is_same_v<Number, float>) {
      *Simd<W>::at(out + k) +=
          __builtin_convertvector(*reinterpret_cast<const HalfFloats*>(values + k), Vec);
    } else {
      *Simd<W>::at(out + k) += *Simd<W>::at(values + k);
    }
  }
  for (; k < count; ++k) out[k] += values[k];
}

#if QB_HAS_AVX2_BUILD
template <class Kernel, class... Args>
__attribute__((target("avx2,fma"))) auto run_avx2(const Args&... args) {
  return Kernel::template run<4>(args...);
}
#endif

template <class Kernel, class... Args>
auto dispatch([[maybe_unused]] Isa isa, const Args&... args) {
#if QB_HAS_AVX2_BUILD
  if (isa >= Isa::avx2) return run_avx2<Kernel>(args...);
#endif
  return Kernel::template run<2>(args...);
}

#if QB_HAS_AVX512_BUILD
template <class Kernel, class... Args>
__attribute__((target("avx512vl,avx512dq,fma"))) auto run_avx512(const Args&... args) {
  return Kernel::template run<8>(args...);
}
#endif

// For a kernel that also takes W = 8, which is twice what a table's rows are padded for.
template <class Kernel, class... Args>
auto dispatch_widest(Isa isa, const Args&... args) {
#if QB_HAS_AVX512_BUILD
  if (isa == Isa::avx512) return run_avx512<Kernel>(args...);
#endif
  return dispatch<Kernel>(isa, args...);
}

}  // namespace qb
