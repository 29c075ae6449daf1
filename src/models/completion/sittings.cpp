#include "models/completion/sittings.h"

namespace qb::completion {

Sittings::Sittings(const SittingTree& tree, const CellSource& cells, const Runtime& runtime)
    : parents_(tree.parents),
      windows_(std::make_shared<Buffer<double>>(by_row(cells, tree.windows, runtime))) {
  for (const Index size : tree.sizes) {
    const double variance = tree.variances[static_cast<Index>(levels_.size())];
    levels_.push_back({Variance(tree.prior, variance), Vector::Zero(size), Vector::Zero(size)});
  }
}

void Sittings::update(const Matrix& sums, bool learns, const Take& take) {
  // Short windows hold few cells, so their variance moves slowly. A pass costs little.
  constexpr int kPasses = 4;
  for (int done = 0; done < (learns ? kPasses : 1); ++done) pass(sums, learns, take);
}

void Sittings::pass(const Matrix& sums, bool learns, const Take& take) {
  std::vector<Matrix> evidence{sums};
  for (std::size_t l = 0; l + 1 < levels_.size(); ++l) {
    Matrix above = Matrix::Zero(levels_[l + 1].mean.size(), 2);
    const double prior = levels_[l].law.precision();
    for (Index w = 0; w < evidence[l].rows(); ++w) {
      above.row(parents_[l][w] - 1) += evidence[l].row(w) * (prior / (prior + evidence[l](w, 0)));
    }
    evidence.push_back(std::move(above));
  }
  objective_ = 0;
  for (std::size_t l = levels_.size(); l-- > 0;) {
    Level& level = levels_[l];
    const bool top = l + 1 == levels_.size();
    double squares = 0;
    for (Index w = 0; w < level.mean.size(); ++w) {
      const double held_mean = top ? 0 : levels_[l + 1].mean[parents_[l][w] - 1];
      const double held_variance = top ? 0 : levels_[l + 1].variance[parents_[l][w] - 1];
      const double spread = 1 / (level.law.precision() + evidence[l](w, 0));
      const double taken = spread * evidence[l](w, 0);  // of the holding window's offset
      double offset = spread * evidence[l](w, 1) - taken * held_mean;
      if (take.is_draw()) offset += std::sqrt(spread) * take.normal();
      const double left = take.is_draw() ? 0 : spread;
      level.mean[w] = held_mean + offset;
      level.variance[w] = left + (1 - taken) * (1 - taken) * held_variance;
      squares += offset * offset + left + taken * taken * held_variance;
      objective_ -= (std::log(spread) + 1) / 2;
    }
    if (learns) level.law.update(static_cast<double>(level.mean.size()), squares, take);
    objective_ += level.law.objective();
  }
}

}  // namespace qb::completion
