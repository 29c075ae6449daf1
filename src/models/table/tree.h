// A regression tree on binned features. It is never stored: the holes go down it as it grows, and
// a branch that none of them takes is not grown.
#pragma once

#include <array>
#include <functional>

#include "models/table/plan.h"

namespace qb::table {

constexpr Index kSlots = 12;

struct Case {
  std::array<std::uint8_t, kSlots> bins;
  std::int32_t place;  // among the column's rows
  float weight;
  std::array<float, kMostTargets> targets;
};

struct Cases {
  Case* first;
  Case* last;

  Case* begin() const { return first; }
  Case* end() const { return last; }
  Index size() const { return last - first; }
};

struct Node {
  Cases donors;
  Cases holes;
  std::uint64_t key;  // of its place in the tree, so that its split does not depend on the holes
};

struct TreeRules {
  Index slots;     // in use
  Index favoured;  // so many first slots are taken unless another is clearly better
  double leaf_weight;
  bool pooled;  // are the targets in one unit? Otherwise each counts alike in every node.
  bool random;  // does a node try only some of the slots?
  bool whole;   // are branches without holes grown too?
};

class Tree {
 public:
  Tree() : sums_(kBins) {}

  // Visits each leaf that is grown. It reorders the cases.
  void grow(const Node& root, const TreeRules& rules,
            const std::function<void(const Node&)>& visit);

 private:
  // A weight, and its products with the standardised targets.
  using Lanes = VectorTypes<2>::Floats;
  struct Sum {
    Lanes lanes{};
  };

  struct Split {
    Index slot = -1;
    Index last_left = 0;
    double score = -1e300;
  };

  Split best_split(const Node& node, const TreeRules& rules);
  bool standardise(const Cases& donors, bool pooled);
  void try_slot(const Cases& donors, Index slot, float least, double handicap, Split& best);

  std::vector<Sum> sums_;   // for each bin; all 0 between uses
  std::vector<Sum> cases_;  // of the present node
  float weight_ = 0;
};

}  // namespace qb::table
