// Storage for large arrays.
#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace qb {

// Aligned to a cache line. Large blocks ask for huge pages: the kernels read them at random, and
// with small pages much of that time goes on address translation.
void* allocate_block(std::size_t bytes);
void release_block(void* block);

// For a block that nothing has touched yet. They also make its first touch several times faster.
void ask_for_huge_pages(void* block, std::size_t bytes);

template <class T>
struct BlockAllocator {
  using value_type = T;

  BlockAllocator() = default;
  template <class Other>
  explicit BlockAllocator(const BlockAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_block(count * sizeof(T))); }
  void deallocate(T* block, std::size_t /*count*/) { release_block(block); }

  // Without a value, so that the threads that fill a buffer are the first to touch it.
  void construct(T* /*place*/) {}
  void construct(T* place, const T& value) { *place = value; }

  bool operator==(const BlockAllocator& /*other*/) const { return true; }
  bool operator!=(const BlockAllocator& /*other*/) const { return false; }
};

// Numbers that start unset unless a value is given.
template <class Number>
using Buffer = std::vector<Number, BlockAllocator<Number>>;

}  // namespace qb
