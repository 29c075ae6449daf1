// A fibre is the cells of a slice that differ only in their last index. They share their rows in
// every other mode, so a sum over them needs one product, not one for each cell.
#pragma once

#include <cstdint>

#include "runtime/memory.h"
#include "runtime/runtime.h"

namespace qb::tensor {

struct Slices;

struct Fibre {
  static constexpr std::int32_t kUnlisted = -1;

  std::int32_t place;  // its index in the next mode, which is slow to read from its cells
  std::int32_t cells;
  std::int32_t gaps;  // the last indices that it lacks, which are listed if they are the fewer
};

// Those of one mode, in the order of its cells.
struct Fibres {
  std::vector<std::int64_t> start;      // each slice's first fibre
  std::vector<std::int64_t> gap_start;  // and its first gap
  Buffer<Fibre> all;
  Buffer<std::uint16_t> gaps;

  bool empty() const { return all.empty(); }
};

// `length` is the size of the last mode. It gives none if they are too short to save time.
Fibres find_fibres(const Slices& cells, Index length);

}  // namespace qb::tensor
