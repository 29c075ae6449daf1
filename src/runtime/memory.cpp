#include "runtime/memory.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace qb {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

bool is_large(std::size_t bytes) { return bytes >= kHugePage; }

std::align_val_t alignment(std::size_t bytes) {
  return std::align_val_t{is_large(bytes) ? kHugePage : 64};
}

}  // namespace

void* allocate_block(std::size_t bytes) {
  void* block = ::operator new(bytes, alignment(bytes));
#ifdef MADV_HUGEPAGE
  if (is_large(bytes)) madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

void release_block(void* block, std::size_t bytes) { ::operator delete(block, alignment(bytes)); }

}  // namespace qb
