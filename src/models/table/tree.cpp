#include "models/table/tree.h"

#include <algorithm>
#include <cstring>

namespace qb::table {
namespace {

// No child has less of its parent's weight, which bounds the depth.
constexpr float kLeastChild = 0.02F;

// A slot that is not favoured must gain this much more, in units of chi-squared. Splits on features
// that chance offers would cut the linear prediction's ties to them.
constexpr double kHandicap = 5;

// The finaliser of Steele, Lea and Flood's SplitMix.
std::uint64_t mixed_bits(std::uint64_t key) {
  key = (key ^ (key >> 30)) * 0xbf58476d1ce4e5b9;
  key = (key ^ (key >> 27)) * 0x94d049bb133111eb;
  return key ^ (key >> 31);
}

// One bit for each of 64 flags. The product gathers the low bit of each byte into the top one.
std::uint64_t bits_of(const std::uint8_t* flags) {
  std::uint64_t bits = 0;
  QB_UNROLL for (int word = 0; word < 8; ++word) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, flags + 8 * Index{word}, sizeof eight);
    bits |= (eight * 0x0102040810204080) >> 56 << (8 * word);
  }
  return bits;
}

// Returns the first case that goes right. It has no branch to mispredict.
Case* parted(const Cases& cases, Index slot, Index last_left) {
  Case* right = cases.first;
  for (Case& each : cases) {
    const bool goes_left = each.bins[slot] <= last_left;
    std::swap(each, *right);
    right += goes_left ? 1 : 0;
  }
  return right;
}

}  // namespace

void Tree::grow(const Node& root, const TreeRules& rules,
                const std::function<void(const Node&)>& visit) {
  cases_.resize(root.donors.size());
  std::vector<Node> open{root};
  while (!open.empty()) {
    const Node node = open.back();
    open.pop_back();
    if (node.holes.size() == 0 && !rules.whole) continue;
    const Split split = best_split(node, rules);
    if (split.slot < 0) {
      visit(node);
      continue;
    }
    Case* donor = parted(node.donors, split.slot, split.last_left);
    Case* hole = parted(node.holes, split.slot, split.last_left);
    open.push_back({{donor, node.donors.last}, {hole, node.holes.last}, mixed_bits(node.key + 1)});
    open.push_back(
        {{node.donors.first, donor}, {node.holes.first, hole}, mixed_bits(node.key + 2)});
  }
}

// If half the slots offer no split, the other half are tried.
Tree::Split Tree::best_split(const Node& node, const TreeRules& rules) {
  Split best;
  if (!standardise(node.donors, rules.pooled) || weight_ < 2 * rules.leaf_weight) return best;
  const float least = std::max(static_cast<float>(rules.leaf_weight), kLeastChild * weight_);
  const std::uint64_t skipped = rules.random ? node.key : 0;
  for (std::uint64_t turn = 0; turn < 2 && best.slot < 0; ++turn) {
    for (Index slot = 0; slot < rules.slots; ++slot) {
      if ((skipped >> slot & 1) != turn) continue;
      try_slot(node.donors, slot, least, slot < rules.favoured ? 0 : kHandicap, best);
    }
  }
  return best;
}

// Returns whether the donors differ in their column's value.
bool Tree::standardise(const Cases& donors, bool pooled) {
  const auto lanes_of = [](const Case& each) {
    return Lanes{1, each.targets[0], each.targets[1], each.targets[2]};
  };
  // Deviations from one donor lose no digits, and are exactly 0 where the donors agree.
  Lanes origin = lanes_of(*donors.first);
  origin[0] = 0;
  Lanes sums{};
  Lanes squares{};
  for (const Case& each : donors) {
    const Lanes gaps = lanes_of(each) - origin;
    sums += each.weight * gaps;
    squares += each.weight * gaps * gaps;
  }
  weight_ = sums[0];
  Lanes means = sums / weight_;
  const Lanes variances = squares / weight_ - means * means;
  const float total = variances[1] + variances[2] + variances[3];
  if (!((pooled ? total : variances[1]) > 1e-14F)) return false;
  Lanes scales{1};
  for (int lane = 1; lane <= kMostTargets; ++lane) {
    const float variance = pooled ? total : variances[lane];
    scales[lane] = variance > 1e-14F ? 1 / std::sqrt(variance) : 0;
  }
  means[0] = 0;
  Sum* out = cases_.data();
  for (const Case& each : donors) {
    (out++)->lanes = each.weight * scales * (lanes_of(each) - origin - means);
  }
  return true;
}

// The best of many cuts gains about twice the log of their number by chance. That is taken off, or
// else features with few values would seldom be chosen.
void Tree::try_slot(const Cases& donors, Index slot, float least, double handicap, Split& best) {
  std::array<std::uint8_t, kBins> used{};
  for (Index k = 0; k < donors.size(); ++k) {
    const std::uint8_t bin = donors.first[k].bins[slot];
    sums_[bin].lanes += cases_[k].lanes;
    used[bin] = 1;
  }
  Lanes left{};
  float most = -1;
  Index cuts = 0;
  Index twice_cut = 0;
  Index previous = 0;
  for (Index first = 0; first < kBins; first += 64) {
    for (std::uint64_t bits = bits_of(used.data() + first); bits != 0; bits &= bits - 1) {
      const Index bin = first + __builtin_ctzll(bits);
      const Lanes squares = left * left;
      const float right = weight_ - left[0];
      const bool allowed = std::min(left[0], right) >= least;
      const float gain = (squares[1] + squares[2] + squares[3]) / (left[0] * right + 1e-9F);
      const bool better = allowed & (gain > most);
      cuts += allowed ? 1 : 0;
      most = better ? gain : most;
      twice_cut = better ? previous + bin - 1 : twice_cut;
      previous = bin;
      left += std::exchange(sums_[bin], Sum()).lanes;
    }
  }
  if (cuts == 0 || most * weight_ - handicap <= best.score) return;
  const double score = most * weight_ - handicap - 2 * std::log(static_cast<double>(cuts));
  if (score > best.score) best = {slot, twice_cut / 2, score};
}

}  // namespace qb::table
