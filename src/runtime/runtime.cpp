#include "runtime/runtime.h"

#include <RcppParallel.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <exception>

namespace qb {
namespace {

using Clock = std::chrono::steady_clock;

// TBB's threads do not survive a fork, so a child of mclapply() works alone.
const auto kLoadingProcess = getpid();

// Lanes take tasks from one counter until a deadline, when the main thread polls for interrupts.
class TaskQueue : public RcppParallel::Worker {
 public:
  TaskQueue(Index count, const std::function<void(Index)>& task) : count_(count), task_(task) {}

  bool finished() const { return next_ >= count_; }

  void run_for_a_while(int lanes) {
    deadline_ = Clock::now() + std::chrono::milliseconds(100);
    if (lanes > 1) {
      RcppParallel::parallelFor(0, lanes, *this, 1, lanes);
    } else {
      (*this)(0, 1);
    }
    if (failed_) std::rethrow_exception(failure_);
  }

  void operator()(std::size_t /*first_lane*/, std::size_t /*last_lane*/) override {
    try {
      for (Index i = next_++; i < count_; i = next_++) {
        task_(i);
        if (failed_ || Clock::now() > deadline_) break;
      }
    } catch (...) {
      // The tinythread backend would swallow it.
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

 private:
  Index count_;
  const std::function<void(Index)>& task_;
  std::atomic<Index> next_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
  Clock::time_point deadline_;
};

}  // namespace

Blocks split_evenly(Range items, Index work_per_item, Index multiple) {
  const Index enough = kTaskWork / std::max<Index>(work_per_item, 1);
  const Index size = (enough / multiple + 1) * multiple;
  Blocks blocks;
  for (Index begin = items.begin; begin < items.end; begin += size) {
    blocks.push_back({begin, std::min(begin + size, items.end)});
  }
  return blocks;
}

Runtime::Runtime(const RuntimeOptions& options, std::function<void()> poll, Merge merge)
    : options_(options), poll_(std::move(poll)), merge_(std::move(merge)) {
  if (getpid() != kLoadingProcess) options_.threads = 1;
}

void Runtime::run(Index count, const std::function<void(Index)>& task) const {
  TaskQueue queue(count, task);
  while (!queue.finished()) {
    queue.run_for_a_while(static_cast<int>(std::min<Index>(options_.threads, count)));
    poll_();
  }
}

}  // namespace qb
