#include "runtime/background.h"

#include <chrono>
#include <stdexcept>

namespace qb {

Background::~Background() {
  stopping_ = true;
  resume();
  if (thread_.joinable()) thread_.join();
}

void Background::set(Status status) {
  const std::lock_guard<std::mutex> lock(mutex_);
  status_ = status;
  changed_.notify_all();
}

void Background::start(std::function<void()> work) {
  if (thread_.joinable()) thread_.join();
  set(Status::busy);
  thread_ = std::thread([this, task = std::move(work)] {
    try {
      task();
    } catch (...) {
      failure_ = std::current_exception();
    }
    set(Status::idle);
  });
}

Background::Status Background::wait(double seconds) {
  std::unique_lock<std::mutex> lock(mutex_);
  changed_.wait_for(lock, std::chrono::duration<double>(seconds),
                    [&] { return status_ != Status::busy; });
  if (status_ == Status::idle && failure_) std::rethrow_exception(failure_);
  return status_;
}

void Background::poll() const {
  if (stopping_) throw std::runtime_error("the fit was stopped");
}

void Background::merge(const Share& share) {
  std::unique_lock<std::mutex> lock(mutex_);
  share_ = share;
  status_ = Status::merging;
  changed_.notify_all();
  changed_.wait(lock, [&] { return status_ != Status::merging || stopping_; });
  poll();
}

}  // namespace qb
