#include "models/neighbours/lists.h"

#include "math/float_product.h"
#include "math/linear.h"
#include "models/recommend_leaders.h"

namespace qb::neighbours {
namespace {

// The columns' factors in floats, one column after another.
Buffer<float> narrowed(const MatrixView& factors, const Runtime& runtime) {
  Buffer<float> values(factors.rows * factors.cols);
  runtime.for_each(split_evenly(static_cast<Index>(values.size()), 4), [&](Range places) {
    for (Index k = places.begin; k < places.end; ++k)
      values[k] = static_cast<float>(factors.data[k]);
  });
  return values;
}

// The mean of every column slot, for a few queries at a time.
class Means {
 public:
  // With few queries there are no `floats`, which would cost more to make than they save.
  Means(const Scores& scores, const Queries& queries, const float* floats, Isa isa)
      : scores_(scores),
        queries_(queries),
        floats_(floats),
        isa_(isa),
        lanes_(Walk::lanes_for(queries.count)),
        walk_(scores.graph, lanes_, isa) {}

  void find(Range taken) {
    values_.assign(slots() * lanes_, 0.0F);
    add_hops(taken);
    add_factors(taken, {0, scores_.graph.size()}, true);
    add_factors(taken, {scores_.graph.size(), slots()}, false);
    std::vector<float> sizes(lanes_);
    for (Index lane = 0; lane < taken.size(); ++lane) {
      sizes[lane] = static_cast<float>(scores_.sizes[queries_.line(taken.begin + lane)]);
    }
    for (Index j = 0; j < slots(); ++j) add_to(j, scores_.bases[j], sizes.data());
    if (scores_.fashions) follow_fashions(taken);
    if (scores_.repeats) add_repeats(taken);
  }

  const float* of(Index slot) const { return &values_[slot * lanes_]; }

 private:
  Index slots() const { return scores_.factors[1].cols; }

  void add_to(Index slot, double weight, const float* lanes) {
    using P = Pack<2, float>;
    for (Index lane = 0; lane < lanes_; lane += P::kCount) {
      *P::at(&values_[slot * lanes_ + lane]) += static_cast<float>(weight) * *P::at(lanes + lane);
    }
  }

  void add_hops(Range taken) {
    walk_.start(queries_, taken);
    for (const double weight : scores_.hops) {
      walk_.hop();
      for (Index j = 0; j < scores_.graph.size(); ++j) {
        add_to(j, weight * scores_.lifts[j], walk_.values() + j * lanes_);
      }
    }
  }

  void add_factors(Range taken, Range columns, bool warm_columns) {
    const Index rank = scores_.factors[0].rows;
    Table own(taken.size(), rank);
    for (Index lane = 0; lane < taken.size(); ++lane) {
      const Index line = queries_.line(taken.begin + lane);
      const bool warm = warm_columns && queries_.weights.entries_in(line) > 0;
      for (Index k = 0; k < rank; ++k)
        own(lane, k) = scores_.factors[0](k, line) * (warm ? scores_.kept[k] : 1);
    }
    floats_ ? add_in_floats(own, columns) : add_in_doubles(own, columns);
  }

  void add_in_floats(const Table& own, Range columns) {
    const Index rank = own.cols();
    std::vector<float> lanes(rank * lanes_);
    for (Index lane = 0; lane < own.rows(); ++lane) {
      for (Index k = 0; k < rank; ++k) lanes[k * lanes_ + lane] = static_cast<float>(own(lane, k));
    }
    multiply_add({floats_ + columns.begin * rank, columns.size(), rank, rank, 1}, lanes.data(),
                 values_.data() + columns.begin * lanes_, lanes_, isa_);
  }

  void add_in_doubles(const Table& own, Range columns) {
    for (Index lane = 0; lane < own.rows(); ++lane) {
      std::vector<double> sums(columns.size());
      multiply_add(scores_.factors[1].col_range(columns).transposed(), own.row(lane), sums.data(),
                   isa_);
      for (Index j = 0; j < columns.size(); ++j)
        values_[(columns.begin + j) * lanes_ + lane] += static_cast<float>(sums[j]);
    }
  }

  void follow_fashions(Range taken) {
    for (Index lane = 0; lane < taken.size(); ++lane) {
      if (scores_.current[queries_.line(taken.begin + lane)] == 0) continue;
      for (Index j = 0; j < slots(); ++j)
        values_[j * lanes_ + lane] *= static_cast<float>(scores_.fashions[j]);
    }
  }

  void add_repeats(Range taken) {
    const SparseView& own = queries_.weights;
    for (Index lane = 0; lane < taken.size(); ++lane) {
      const Index line = queries_.line(taken.begin + lane);
      for (Index e = own.start[line]; e < own.start[line + 1]; ++e) {
        values_[own.index[e] * lanes_ + lane] += static_cast<float>(scores_.repeats[e]);
      }
    }
  }

  const Scores& scores_;
  const Queries& queries_;
  const float* floats_;
  Isa isa_;
  Index lanes_;
  Walk walk_;
  std::vector<float> values_;
};

struct Ranker {
  const Scores& scores;
  const Queries& queries;
  const Candidates& candidates;
  const Exclusions& exclusions;
  const Lists& out;

  void rank(const Means& means, Range taken) const {
    std::vector<std::uint64_t> excluded(candidates.size);
    std::vector<Leaders> leaders(taken.size(), Leaders(candidates.listed, nullptr));
    std::vector<double> bars(taken.size(), kNoScore);
    for (Index lane = 0; lane < taken.size(); ++lane) {
      exclusions.for_columns_of(taken.begin + lane,
                                [&](Index place) { excluded[place] |= std::uint64_t{1} << lane; });
    }
    for (Index place = 0; place < candidates.size; ++place) {
      const Index slot = candidates.slots[place] - 1;
      const double deviate = candidates.deviates[place];
      for (Index lane = 0; lane < taken.size(); ++lane) {
        double score = means.of(slot)[lane];
        if (deviate != 0) score += deviate * std::abs(score) * spread(taken.begin + lane, slot);
        if (!(score > bars[lane]) || (excluded[place] >> lane & 1) != 0) continue;
        leaders[lane].offer({score, score, place});
        bars[lane] = leaders[lane].bar().lower;
      }
    }
    for (Index lane = 0; lane < taken.size(); ++lane) write(leaders[lane], means, taken, lane);
  }

  double spread(Index query, Index slot) const {
    return std::sqrt(scores.doubts[0][queries.line(query)] + scores.doubts[1][slot]);
  }

  void write(Leaders& leaders, const Means& means, Range taken, Index lane) const {
    const Index first = (taken.begin + lane) * candidates.listed;
    leaders.write(out.places + first, out.scores + first);
    for (Index k = first; k < first + candidates.listed; ++k) {
      const auto place = static_cast<Index>(out.places[k]);
      out.means[k] = place > 0 ? means.of(candidates.slots[place - 1] - 1)[lane] : 0;
    }
  }
};

}  // namespace

void best_lists(const Scores& scores, const Queries& queries, const Candidates& candidates,
                const Exclusions& exclusions, const Lists& out, const Runtime& runtime) {
  const Index lanes = Walk::lanes_for(queries.count);
  const Buffer<float> floats =
      lanes == Walk::kWide ? narrowed(scores.factors[1], runtime) : Buffer<float>();
  const Ranker ranker{scores, queries, candidates, exclusions, out};
  runtime.for_each(walks_of(queries.count), [&](Range task) {
    Means means(scores, queries, floats.empty() ? nullptr : floats.data(), runtime.isa());
    for (Index first = task.begin; first < task.end; first += lanes) {
      const Range taken{first, std::min(first + lanes, task.end)};
      means.find(taken);
      ranker.rank(means, taken);
    }
  });
}

}  // namespace qb::neighbours
