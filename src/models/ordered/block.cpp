#include "models/ordered/block.h"

namespace qb::ordered {
namespace {

constexpr Index kLineNeighbours = 14;

Sheets line_sheets(const std::vector<std::int32_t>& positions) {
  std::vector<Site> sites;
  sites.reserve(positions.size());
  for (const std::int32_t position : positions) sites.push_back({0, {position, 0}, 1});
  return Sheets(std::move(sites));
}

}  // namespace

Block::Block(Index lines, Index columns, std::optional<LinePrior> order, const Runtime& runtime)
    : mean(lines, columns),
      strength(Vector::Ones(columns)),
      ridge(Vector::Zero(columns)),
      freedom(ridge),
      spread(ridge),
      order_(std::move(order)) {
  data = empty_band();
  condition(runtime);
}

void Block::condition(const Runtime& runtime) {
  given_ = order_
               ? whitening(line_sheets(order_->positions), order_->kernel, kLineNeighbours, runtime)
               : Conditionals(lines(), 0);
  prior_ = empty_band();
  std::vector<Entry> entries;
  for (Index i = 0; i < lines(); ++i) {
    entries.assign(1, {i, 1});
    given_.each(i, [&](Index place, double slope) { entries.push_back({place, -slope}); });
    prior_.add_outer(entries, 1 / given_.variances[i]);
  }
  prior_log_determinant_ = 0;
  for (const double variance : given_.variances) prior_log_determinant_ -= std::log(variance);
}

void Block::rearrange(const std::vector<Index>& kept, Index added) {
  const auto count = static_cast<Index>(kept.size());
  Table moved(lines(), count + added);
  for (Index i = 0; i < lines(); ++i) {
    for (Index r = 0; r < count; ++r) moved(i, r) = mean(i, kept[r]);
  }
  mean = std::move(moved);
  for (Vector* values : {&strength, &ridge, &freedom, &spread}) {
    Vector own = Vector::Constant(count + added, values == &strength ? 1 : 0);
    for (Index r = 0; r < count; ++r) own[r] = (*values)[kept[r]];
    *values = own;
  }
}

Matrix Block::data_moments() const {
  Table weighted(lines(), columns());
  for (Index r = 0; r < columns(); ++r) {
    data.multiply_add(mean.row(0) + r, 1, weighted.row(0) + r, mean.stride());
  }
  return product(to_matrix(mean.view().transposed()), to_matrix(weighted.view()));
}

void Block::factorise(const Matrix& gram) {
  precisions_.clear();
  if (columns() == 0) return;
  const Vector units = strength.cwiseSqrt().cwiseInverse();
  Matrix scaled = gram;
  scaled.diagonal() += ridge;
  const Spectrum spectrum = symmetric_spectrum(units.asDiagonal() * scaled * units.asDiagonal());
  turn_ = units.asDiagonal() * spectrum.vectors;
  values_ = spectrum.values.cwiseMax(0);
  for (Index r = 0; r < columns(); ++r) {
    precisions_.push_back(data.times_plus(values_[r], prior_));
    precisions_.back().factorise();
  }
}

void Block::add_penalty(const Table& x, bool with_ridge, Table& out) const {
  for (Index r = 0; r < columns(); ++r) {
    for (Index i = 0; i < lines(); ++i) {
      const double innovation = given_.innovation(i, x.row(0) + r, x.stride());
      given_.spread(i, strength[r] * innovation / given_.variances[i], out.row(0) + r, x.stride());
    }
    if (with_ridge && ridge[r] > 0) {
      data.multiply_add(x.row(0) + r, ridge[r], out.row(0) + r, x.stride());
    }
  }
}

void Block::precondition(const Table& x, Table& out) const {
  if (columns() == 0) return;
  Matrix turned = product(to_matrix(x.view()), turn_);
  for (Index r = 0; r < columns(); ++r) precisions_[r].solve(turned.col(r).data());
  out = Table(view_of(product(turned, turn_.transpose())));
}

void Block::add_perturbation(Stream& stream, Table& out) const {
  for (Index r = 0; r < columns(); ++r) {
    for (Index i = 0; i < lines(); ++i) {
      const double noise = stream.normal() * std::sqrt(strength[r] / given_.variances[i]);
      given_.spread(i, noise, out.row(0) + r, out.stride());
    }
  }
}

void Block::draw_from_prior(Index column, Stream& stream) {
  for (Index i = 0; i < lines(); ++i) {
    mean(i, column) = 0;
    mean(i, column) = stream.normal() * std::sqrt(given_.variances[i] / strength[column]) -
                      given_.innovation(i, mean.row(0) + column, mean.stride());
  }
}

// The normals are turned back to the columns, so that no eigenvector's sign matters.
Table Block::deviation(Stream& stream) const {
  if (columns() == 0) return mean;
  Matrix noise = Matrix::NullaryExpr(lines(), columns(), [&] { return stream.normal(); });
  noise = product(noise, strength.cwiseSqrt().asDiagonal() * turn_);
  for (Index r = 0; r < columns(); ++r) precisions_[r].colour(noise.col(r).data());
  return Table(view_of(product(noise, turn_.transpose())));
}

double Block::roughness(Index column) const {
  double total = 0;
  for (Index i = 0; i < lines(); ++i) {
    total += std::pow(given_.innovation(i, mean.row(0) + column, mean.stride()), 2) /
             given_.variances[i];
  }
  return total;
}

void Block::measure() {
  freedom.setZero();
  spread.setZero();
  cost = 0;
  for (Index r = 0; r < columns(); ++r) {
    const Band covariance = precisions_[r].inverse();
    const double traced = covariance.inner(data);
    const Vector shares = turn_.col(r).cwiseAbs2();
    spread += traced * shares;
    freedom += values_[r] * traced * shares.cwiseProduct(strength);
    cost += precisions_[r].log_determinant() - prior_log_determinant_ + strength[r] * roughness(r);
  }
  cost /= 2;
}

// From the mean plus and minus a deviation, which together have the posterior's second moments.
void Block::learn_kernel(bool averages, Stream& stream, const Runtime& runtime) {
  if (!order_ || columns() == 0) return;
  const Table away = deviation(stream);
  const Matrix values = Matrix::NullaryExpr(lines(), 2 * columns(), [&](Index i, Index j) {
    return std::sqrt(strength[j / 2]) * (mean(i, j / 2) + (j % 2 == 0 ? 1 : -1) * away(i, j / 2));
  });
  const Sheets sheets = line_sheets(order_->positions);
  order_->kernel =
      learnt_kernel(order_->kernel, order_->prior,
                    {sheets, view_of(values), nullptr, 0.5, large_variance(order_->kernel)},
                    {1000, kLineNeighbours, 4, averages}, runtime);
  condition(runtime);
}

}  // namespace qb::ordered
