#include "models/completion/line_noise.h"

#include "math/scale_density.h"

namespace qb::completion {
namespace {

constexpr int kLastStep = 15;

double half_count(const SparseView& cells, double alpha, Index i) {
  return alpha * static_cast<double>(cells.entries_in(i)) / 2;
}

// Minus the log likelihood of k, with the weights integrated out.
double cost(const SparseView& cells, double alpha, const Vector& errors, double k) {
  // Rows share few counts, and lgamma is slow.
  std::vector<double> rows_with;
  double total = static_cast<double>(cells.rows) * (std::lgamma(k) - k * std::log(k));
  for (Index i = 0; i < cells.rows; ++i) {
    const auto count = static_cast<std::size_t>(cells.entries_in(i));
    if (count >= rows_with.size()) rows_with.resize(count + 1);
    ++rows_with[count];
    total += (k + half_count(cells, alpha, i)) * std::log(k + errors[i] / 2);
  }
  for (std::size_t count = 0; count < rows_with.size(); ++count) {
    if (rows_with[count] == 0) continue;
    total -= rows_with[count] * std::lgamma(k + alpha * static_cast<double>(count) / 2);
  }
  return total;
}

}  // namespace

void LineNoise::update(const SparseView& cells, double alpha, const Vector& errors,
                       Stream* stream) {
  objective_ = cost(cells, alpha, errors, shape());
  const auto moves = [&](int by, double allowance) {
    if (step_ + by < least_step_ || step_ + by > kLastStep) return false;
    const double there = cost(cells, alpha, errors, shape_at(step_ + by));
    if (there >= objective_ + allowance) return false;
    step_ += by;
    objective_ = there;
    return true;
  };
  if (stream) {
    const int by = stream->uniform() < 0.5 ? -1 : 1;
    moves(by, -std::log(stream->uniform()));
  } else {
    const int by = moves(1, 0) ? 1 : -1;
    while (moves(by, 0)) {
    }
  }
  update_weights(cells, alpha, errors, shape(), stream);
  objective_ -= weights_.dot(errors) / 2;
}

double LineNoise::trade_with(const Variance& shared, Stream* stream) {
  const ScaleDensity density{shared.prior().shape - static_cast<double>(weights_.size()) * shape(),
                             shared.prior().rate * shared.precision(), 0, shape() * weights_.sum()};
  const double factor = std::exp(stream ? density.move(0, *stream) : density.mode());
  weights_ /= factor;
  return factor;
}

void LineNoise::update_weights(const SparseView& cells, double alpha, const Vector& errors,
                               double shape, Stream* stream) {
  for (Index i = 0; i < cells.rows; ++i) {
    const double informed = shape + half_count(cells, alpha, i);
    weights_[i] = (stream ? stream->gamma(informed) : informed) / (shape + errors[i] / 2);
  }
}

}  // namespace qb::completion
