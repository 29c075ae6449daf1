// Which build of the vector kernels this processor can run.
#pragma once

// QB_PORTABLE is for testing. Clang on Windows has no run-time check of the processor to link to.
#if defined(__x86_64__) && !defined(QB_PORTABLE) && !(defined(_WIN32) && defined(__clang__))
#define QB_HAS_AVX2_BUILD 1
#else
#define QB_HAS_AVX2_BUILD 0
#endif

// Older releases of MinGW cannot describe its extra registers to Windows (GCC bug 65782).
#if QB_HAS_AVX2_BUILD && !defined(_WIN32)
#define QB_HAS_AVX512_BUILD 1
#else
#define QB_HAS_AVX512_BUILD 0
#endif

// MinGW spills vectors with moves that need more alignment than it gives the stack (GCC bug 54412).
// So the assembler is told to read those as unaligned moves, which are as fast.
#if QB_HAS_AVX2_BUILD && defined(_WIN32)
asm(R"(
.ifndef .Lqb_unaligned
.set .Lqb_unaligned, 1
.macro vmovapd operands:vararg
  vmovupd \operands
.endm
.macro vmovaps operands:vararg
  vmovups \operands
.endm
.macro vmovdqa operands:vararg
  vmovdqu \operands
.endm
.endif
)");
#endif

namespace qb {

// Each has all the instructions of the one before.
enum class Isa { portable, avx2, avx512 };

inline Isa best_isa() {
#if QB_HAS_AVX512_BUILD
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) return Isa::avx512;
#endif
#if QB_HAS_AVX2_BUILD
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return Isa::avx2;
#endif
  return Isa::portable;
}

// How much of a table a kernel can read at random and keep its speed. AMD's shared cache is nearly
// as fast as a core's own.
inline int fast_cache_bytes() {
#if QB_HAS_AVX2_BUILD
  if (__builtin_cpu_is("amd")) return 4 << 20;
#endif
  return 1 << 20;
}

}  // namespace qb
