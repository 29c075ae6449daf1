// Work on a thread of its own, which pauses whenever it needs a sum over other processes.
//
// A worker of an R cluster can only answer calls. With the fit on this thread, the worker answers
// with its share of a sum, and the next call brings the total. So every process runs the very code
// that one process would.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "runtime/runtime.h"

namespace qb {

class Background {
 public:
  enum class Status { idle, busy, merging };

  Background() = default;
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;

  // Stops the work at its next poll() or merge().
  ~Background();

  // For the owner. wait() returns early unless the work is busy, and rethrows what it threw.
  void start(std::function<void()> work);
  Status wait(double seconds);

  // While the status is `merging`, the owner overwrites the share with the total and resumes.
  const Share& share() const { return share_; }
  void resume() { set(Status::busy); }

  // For the work.
  void poll() const;
  void merge(const Share& share);

 private:
  void set(Status status);

  std::thread thread_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Status status_ = Status::idle;
  std::atomic<bool> stopping_{false};
  std::exception_ptr failure_;
  Share share_{};
};

}  // namespace qb
