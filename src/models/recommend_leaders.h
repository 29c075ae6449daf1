// One row's best columns so far. Most scores are known only within bounds, and few are ever needed
// exactly.
#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "runtime/runtime.h"

namespace qb {

constexpr double kNoScore = -std::numeric_limits<double>::infinity();

struct Contender {
  double lower;
  double upper;
  Index column;

  // Of equal scores, the earlier column's is the better.
  bool may_beat(const Contender& other) const {
    return upper > other.lower || (upper == other.lower && column < other.column);
  }
};

class Leaders {
 public:
  using ExactScore = std::function<double(Index column)>;

  Leaders(Index count, ExactScore exact)
      : exact_(std::move(exact)), heap_(count, {kNoScore, kNoScore, -1}) {}

  // A column that cannot beat this one is not among the best.
  const Contender& bar() const { return heap_.front(); }

  void offer(Contender next) {
    if (!next.may_beat(bar())) return;
    if (Ahead()(next, bar())) next = replace_bar(next);
    if (next.column < 0 || !next.may_beat(bar())) return;
    doubtful_.push_back(next);
    if (doubtful_.size() < heap_.size() + kSpareRoom) return;
    settle();
    std::reverse(heap_.begin(), heap_.end());
  }

  // The columns from 1, or 0 if none was left, and their exact scores: best first.
  void write(double* columns, double* scores) {
    settle();
    for (const Contender& leader : heap_) {
      *columns++ = static_cast<double>(leader.column + 1);
      *scores++ = leader.lower;
    }
  }

 private:
  static constexpr std::size_t kSpareRoom = 32;

  struct Ahead {
    bool operator()(const Contender& a, const Contender& b) const {
      return a.lower > b.lower || (a.lower == b.lower && a.column < b.column);
    }
  };

  // Returns the one that leaves the heap.
  Contender replace_bar(const Contender& next) {
    const Contender left = heap_.front();
    std::size_t hole = 0;
    for (std::size_t child = 1; child < heap_.size(); child = 2 * hole + 1) {
      if (child + 1 < heap_.size()) child += Ahead()(heap_[child], heap_[child + 1]) ? 1 : 0;
      if (!Ahead()(next, heap_[child])) break;
      heap_[hole] = heap_[child];
      hole = child;
    }
    heap_[hole] = next;
    return left;
  }

  // Leaves the best in order, with exact scores. Reversed, they are a heap again.
  void settle() {
    const std::size_t count = heap_.size();
    for (const Contender& other : doubtful_) {
      if (other.may_beat(bar())) heap_.push_back(other);
    }
    doubtful_.clear();
    for (Contender& leader : heap_) {
      if (leader.lower == leader.upper) continue;
      // In this order, a NaN counts as no score.
      leader.lower = leader.upper = std::max(kNoScore, exact_(leader.column));
    }
    std::sort(heap_.begin(), heap_.end(), Ahead());
    heap_.resize(count);
  }

  ExactScore exact_;
  std::vector<Contender> heap_;      // the best lower bounds, with the worst of them on top
  std::vector<Contender> doubtful_;  // the others that may yet beat one of those
};

}  // namespace qb
