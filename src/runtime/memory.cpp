#include "runtime/memory.h"

#include <cstdlib>
#include <memory>

#ifdef _WIN32
#include <malloc.h>
#endif
#ifdef __linux__
#include <sys/mman.h>
#endif

namespace qb {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

// macOS 10.13 has neither aligned `operator new` nor std::aligned_alloc, and Windows lacks the
// latter.
#ifdef _WIN32
void* allocate_aligned(std::size_t bytes, std::size_t alignment) {
  return _aligned_malloc(bytes, alignment);
}

void release_aligned(void* block) { _aligned_free(block); }
#else
void* allocate_aligned(std::size_t bytes, std::size_t alignment) {
  void* block = nullptr;
  return posix_memalign(&block, alignment, bytes) == 0 ? block : nullptr;
}

void release_aligned(void* block) { std::free(block); }
#endif

}  // namespace

void* allocate_block(std::size_t bytes) {
  const bool large = bytes >= kHugePage;
  void* block = allocate_aligned(bytes, large ? kHugePage : kCacheLine);
  if (block == nullptr && bytes > 0) throw std::bad_alloc();
  ask_for_huge_pages(block, bytes);
  return block;
}

void ask_for_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePage, kHugePage, block, bytes)) madvise(block, bytes, MADV_HUGEPAGE);
#endif
}

void release_block(void* block) { release_aligned(block); }

}  // namespace qb
