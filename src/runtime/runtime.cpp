#include "runtime/runtime.h"

#include <RcppParallel.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

namespace qb {
namespace {

using Clock = std::chrono::steady_clock;

// TBB's threads do not survive a fork, so a child of mclapply() works alone.
const auto kLoadingProcess = getpid();
bool loaded_after_fork = false;

int most_threads() {
  static const int kCores = std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
  return loaded_after_fork || getpid() != kLoadingProcess ? 1 : kCores;
}

// Lanes take tasks from one counter until a deadline, when the main thread polls for interrupts.
class TaskQueue : public RcppParallel::Worker {
 public:
  TaskQueue(Index count, const std::function<void(Index)>& task) : count_(count), task_(task) {}

  bool finished() const { return next_ >= count_; }

  void run_for_a_while(int lanes);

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

// Lane 0 does some work on the calling thread, and the others take whatever queue it posts.
class Standby : public RcppParallel::Worker {
 public:
  // Null unless this thread is such a lane 0.
  static inline thread_local Standby* present = nullptr;

  explicit Standby(const std::function<void()>& work) : work_(work) {}

  void run(int lanes) {
    RcppParallel::parallelFor(0, lanes, *this, 1, lanes);
    if (failure_) std::rethrow_exception(failure_);
    // The tinythread backend gives the calling thread no lane, and only that thread may poll R.
    if (!worked_) work_();
  }

  void share(TaskQueue& queue) {
    posted_ = &queue;
    queue(0, 1);
    posted_ = nullptr;
    while (helping_ > 0) std::this_thread::yield();
  }

  void operator()(std::size_t first_lane, std::size_t /*last_lane*/) override {
    if (first_lane > 0) return help();
    worked_ = std::this_thread::get_id() == caller_;
    if (worked_) lead();
    over_ = true;
  }

 private:
  void lead() {
    present = this;
    try {
      work_();
    } catch (...) {
      failure_ = std::current_exception();
    }
    present = nullptr;
  }

  void help() {
    Clock::time_point last_needed = Clock::now();
    while (!over_) {
      if (posted_ != nullptr) {
        // Counted first, so that the queue outlives this thread's use of it.
        ++helping_;
        if (TaskQueue* queue = posted_) (*queue)(0, 1);
        --helping_;
        last_needed = Clock::now();
      }
      const bool idle = Clock::now() - last_needed > std::chrono::milliseconds(2);
      idle ? std::this_thread::sleep_for(std::chrono::microseconds(100))
           : std::this_thread::yield();
    }
  }

  const std::function<void()>& work_;
  const std::thread::id caller_ = std::this_thread::get_id();
  std::atomic<TaskQueue*> posted_{nullptr};
  std::atomic<int> helping_{0};
  std::atomic<bool> over_{false};
  bool worked_ = false;
  std::exception_ptr failure_;
};

void TaskQueue::run_for_a_while(int lanes) {
  deadline_ = Clock::now() + std::chrono::milliseconds(100);
  if (lanes == 1) {
    (*this)(0, 1);
  } else if (Standby::present) {
    Standby::present->share(*this);
  } else {
    RcppParallel::parallelFor(0, lanes, *this, 1, lanes);
  }
  if (failed_) std::rethrow_exception(failure_);
}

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

void mark_as_forked() { loaded_after_fork = true; }

Runtime::Runtime(const RuntimeOptions& options, std::function<void()> poll, Merge merge)
    : options_(options), poll_(std::move(poll)), merge_(std::move(merge)) {
  options_.threads = std::min(options_.threads, most_threads());
}

void Runtime::with_threads_ready(const std::function<void()>& work) const {
  options_.threads > 1 && !Standby::present ? Standby(work).run(options_.threads) : work();
}

void Runtime::run(Index count, const std::function<void(Index)>& task) const {
  TaskQueue queue(count, task);
  while (!queue.finished()) {
    queue.run_for_a_while(static_cast<int>(std::min<Index>(options_.threads, count)));
    poll_();
  }
}

}  // namespace qb
