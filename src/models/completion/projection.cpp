#include "models/completion/projection.h"

#include "models/completion/accumulate.h"

namespace qb::completion {
namespace {

// A row's block, its noise weight and its observations settle in turn: within a fit, or along the
// draws. Only the block depends on a draw's rotation, so the rest carries over to the next.
class NewRows {
 public:
  NewRows(const Cells& cells, const Projection& projection, Observations observations,
          const Runtime& runtime)
      : cells_(cells),
        projection_(projection),
        runtime_(runtime),
        observations_(std::move(observations)),
        noise_(cells, 0, projection.noise_shape > 0 ? LineNoise::Kind::free : LineNoise::Kind::even,
               runtime) {}

  void fit(Index draw, const Projected& out) {
    const Factors& parent = projection_.parent;
    Side columns = read_side(parent, 1, draw);
    Side rows(cells_.along(0).rows, columns.dimension());
    const BlockPrior prior = prior_of(draw, columns.dimension());
    const bool drawn = out.rows.covariance == nullptr;
    for (Index pass = 0; pass < passes(drawn, draw); ++pass) {
      const SweepKey key{projection_.seed, static_cast<std::uint64_t>(pass),
                         static_cast<std::uint64_t>(draw)};
      const Take take = (drawn ? Take::draw(key) : Take::moments()).within(1);
      if (!observations_.are_plain() && (draw == 0 || pass > 0)) settle(rows, columns, draw, take);
      if (!observations_.are_plain() || pass == 0) add_up(columns);
      update_rows(rows, prior, draw, take);
    }
    write_rows(rows.moments(runtime_), {0, rows.size()}, parent.rank, draw, parent.draws, out.rows);
    add_weights(noise_, rows.size(), parent.draws, out.weights);
    write(observations_, draw, parent.draws, out.observations);
  }

 private:
  bool offsets() const { return projection_.parent.sides[1].offsets != nullptr; }

  Index passes(bool drawn, Index draw) const {
    if (!observations_.are_plain()) return draw == 0 ? 20 : 3;
    return noise_.uneven() && !drawn ? 5 : 1;
  }

  BlockPrior prior_of(Index draw, Index d) const {
    const Index terms = projection_.features.cols();
    const Eigen::Map<const Matrix> law(projection_.laws + draw * (terms + 1) * d, terms + 1, d);
    return {Vector::Zero(d), law.row(terms),
            times(projection_.features, law.topRows(terms), runtime_)};
  }

  void settle(Side& rows, Side& columns, Index draw, const Take& take) {
    const Predicting how{offsets(), observations_.response() && !take.is_draw(), false};
    working_ =
        observations_.settle(predictors(cells_, rows, columns, how, runtime_),
                             {projection_.weights[draw] / projection_.alpha, noise_.weights(),
                              projection_.column_weights},
                             {projection_.alpha, take.within(kObservationBlock), false}, runtime_);
  }

  void add_up(Side& columns) {
    const SparseView cells = working_.along(cells_, 0);
    const Summing how{
        {0, cells.rows}, {0, cells.cols}, offsets(), false, working_.weights_along(cells_, 0)};
    accumulate(cells, columns, projection_.column_weights, how, sums_, runtime_);
  }

  void update_rows(Side& rows, const BlockPrior& prior, Index draw, const Take& take) {
    const Range all{0, rows.size()};
    const double weight = observations_.response() ? projection_.alpha * working_.precision
                                                   : projection_.weights[draw];
    rows.begin_update() = sums_;
    const Updated updated =
        update(rows.begin_update(), prior,
               {all, weight, noise_.weights(), projection_.prior_weights, take, 0}, runtime_);
    if (!noise_.uneven()) return;
    const Vector unsettled = working_.sitting_errors(cells_, 0, all, projection_.column_weights);
    noise_.update_weights(projection_.alpha, weight * (updated.errors + unsettled),
                          projection_.noise_shape, take);
  }

  const Cells& cells_;
  const Projection& projection_;
  const Runtime& runtime_;
  Observations observations_;
  LineNoise noise_;
  Working working_;
  Table sums_;
};

}  // namespace

void project(const Cells& cells, const Projection& projection, Observations observations,
             const Projected& out, const Runtime& runtime) {
  NewRows rows(cells, projection, std::move(observations), runtime);
  for (Index draw = 0; draw < projection.parent.draws; ++draw) rows.fit(draw, out);
}

}  // namespace qb::completion
