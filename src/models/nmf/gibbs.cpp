#include "models/nmf/gibbs.h"

#include <numeric>

namespace qb::nmf {
namespace {

// Pairs each of the reference's learnt components with one of the draw's, the closest pair first.
// Closeness is the cosine between their shares of the matrix.
std::vector<Index> align(const Model& draw, const Model& reference) {
  Matrix cosines = Matrix::Ones(draw.rank(), draw.rank());
  for (const int axis : {0, 1}) {
    const auto inverse_norms = [&](const Model& model) -> Vector {
      return model.side(axis).gram.diagonal().cwiseMax(1e-300).cwiseSqrt().cwiseInverse();
    };
    const Matrix products =
        cross_product(reference.side(axis).means, draw.side(axis).means, draw.runtime());
    cosines = cosines.cwiseProduct(inverse_norms(reference).asDiagonal() * products *
                                   inverse_norms(draw).asDiagonal());
  }
  std::vector<Index> order(draw.rank());
  std::iota(order.begin(), order.end(), 0);
  const Index learnt = draw.rank() - draw.known();
  Matrix open = cosines.bottomRightCorner(learnt, learnt);
  for (Index paired = 0; paired < learnt; ++paired) {
    Index target = 0;
    Index source = 0;
    open.maxCoeff(&target, &source);
    order[draw.known() + target] = draw.known() + source;
    open.row(target).setConstant(-1);
    open.col(source).setConstant(-1);
  }
  return order;
}

}  // namespace

void Gibbs::sweep(const SweepKey& key) {
  key_ = key;
  model_.sweep(Take::draw(key));
}

Monitored Gibbs::monitored() const {
  const Side& rows = model_.side(0);
  const Side& cols = model_.side(1);
  const double squares = rows.gram.cwiseProduct(cols.gram).sum();
  Monitored values{{"sigma", model_.noise().sd()},
                   {"signal", std::sqrt(squares / static_cast<double>(rows.size() * cols.size()))}};
  for (Index e = 0; e < watched_.count; ++e) {
    values.emplace_back("cell", dot(rows.means.row(watched_.row[e] - 1),
                                    cols.means.row(watched_.col[e] - 1), model_.rank()));
  }
  return values;
}

void Gibbs::keep(Index slot) {
  write(model_, align(model_, start_), Take::draw(key_), slot, out_);
  sigma_[slot] = model_.noise().sd();
}

}  // namespace qb::nmf
