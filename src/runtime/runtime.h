// Threads, the choice of kernels and interrupts, handed down from the bindings.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "runtime/cpu.h"

namespace qb {

using Index = std::ptrdiff_t;

struct Range {
  Index begin;
  Index end;
  Index size() const { return end - begin; }
};

// A split of work into tasks. It depends on the problem alone, never on the number of threads,
// so that sums are taken in one order and results are the same on any number of them.
using Blocks = std::vector<Range>;

// Multiply-adds that make a task worth handing to a thread.
constexpr Index kTaskWork = 400000;

// Splits [0, count) by the multiply-adds that one item costs, on multiples of `multiple`.
Blocks split_evenly(Index count, Index work_per_item, Index multiple = 1);

class Runtime {
 public:
  // `poll` runs on the calling thread, and throws to stop the work.
  Runtime(int threads, Isa isa, std::function<void()> poll);

  Isa isa() const { return isa_; }

  // Runs task(0), ..., task(count - 1) in any order. Tasks never call R, nor this runtime.
  void run(Index count, const std::function<void(Index)>& task) const;

  template <class Task>
  void for_each(const Blocks& blocks, const Task& task) const {
    run(static_cast<Index>(blocks.size()), [&](Index b) { task(blocks[b]); });
  }

  // Adds each block's result to `total`, in block order. Results are made in waves, so few are
  // alive at once.
  template <class Sum, class Task>
  Sum sum(const Blocks& blocks, Sum total, const Task& task) const {
    constexpr Index kWave = 64;
    const auto count = static_cast<Index>(blocks.size());
    for (Index first = 0; first < count; first += kWave) {
      std::vector<Sum> parts(std::min(kWave, count - first));
      run(static_cast<Index>(parts.size()), [&](Index b) { parts[b] = task(blocks[first + b]); });
      for (const Sum& part : parts) total += part;
    }
    return total;
  }

 private:
  int threads_;
  Isa isa_;
  std::function<void()> poll_;
};

}  // namespace qb
