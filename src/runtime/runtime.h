// Threads, kernels, interrupts and other processes, handed down from the bindings.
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

// Splits the items by the multiply-adds that one costs, on multiples of `multiple`.
Blocks split_evenly(Range items, Index work_per_item, Index multiple = 1);

inline Blocks split_evenly(Index count, Index work_per_item, Index multiple = 1) {
  return split_evenly({0, count}, work_per_item, multiple);
}

// Keeps this process to one thread. A fork is noticed without it, unless it came before loading.
void mark_as_forked();

struct RuntimeOptions {
  int threads;
  Isa isa;
  bool floats;  // may a large fit read its tables in single precision?
};

// This process's part of some sums over the rows of the data.
struct Share {
  double* values;
  Index count;
  bool rough;  // single precision will do
};

// Overwrites a share with the total over all the processes that hold rows.
using Merge = std::function<void(const Share&)>;

class Runtime {
 public:
  // `poll` runs on the calling thread, and throws to stop the work. `merge` is empty in a process
  // that has all the rows.
  Runtime(const RuntimeOptions& options, std::function<void()> poll, Merge merge = {});

  Isa isa() const { return options_.isa; }

  // May a fit of so many cells use floats, if its noise has this precision on standardised data?
  // Small fits gain little from them, and small noise would drown in their rounding.
  bool allows_floats(double cells, double noise_precision = 0) const {
    return options_.floats && cells >= 5e4 && noise_precision <= 1e3;
  }

  // For sums over the lines of an axis. Every process has all the columns, so theirs need no merge.
  Runtime over(int axis) const { return {options_, poll_, axis == 0 ? merge_ : Merge()}; }

  // Do other processes hold some of the rows?
  bool merges() const { return static_cast<bool>(merge_); }

  // Every process must make the same merges in the same order.
  void merge(const Share& share) const {
    if (merge_ && share.count > 0) merge_(share);
  }

  double merged(double part) const {
    merge({&part, 1, false});
    return part;
  }

  // Runs task(0), ..., task(count - 1) in any order. Tasks never call R, nor this runtime.
  void run(Index count, const std::function<void(Index)>& task) const;

  // Runs `work` on the calling thread with the other threads standing by. That saves each run()
  // within it the 50 microseconds of waking them, which is more than a small step takes.
  void with_threads_ready(const std::function<void()>& work) const;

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
    const auto add_waves = [&] {
      for (Index first = 0; first < count; first += kWave) {
        std::vector<Sum> parts(std::min(kWave, count - first));
        run(static_cast<Index>(parts.size()), [&](Index b) { parts[b] = task(blocks[first + b]); });
        for (const Sum& part : parts) total += part;
      }
    };
    count > kWave ? with_threads_ready(add_waves) : add_waves();
    return total;
  }

 private:
  RuntimeOptions options_;
  std::function<void()> poll_;
  Merge merge_;
};

}  // namespace qb
