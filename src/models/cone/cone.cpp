#include "models/cone/cone.h"

#include "models/cone/search.h"

namespace qb::cone {
namespace {

// A facet's thinning is 1/2 at a real edge, and 2/3 where the density of rows falls straight to 0.
// One facet is open from halfway between. All of them together are surer evidence.
constexpr double kRealEdge = 0.5;
constexpr double kOpenAlone = 0.58;
constexpr double kOpenTogether = 0.55;

// A side with this share of exact zeros pins the cone.
constexpr double kTellingZeros = 0.15;

std::vector<Index> open_facets(const Vector& thinning) {
  const double least = thinning.mean() > kOpenTogether ? kRealEdge : kOpenAlone;
  std::vector<Index> open;
  for (Index k = 0; k < thinning.size(); ++k) {
    if (thinning[k] > least) open.push_back(k);
  }
  return open;
}

std::vector<Index> unpinned_facets(const Vector& zeros) {
  std::vector<Index> facets;
  for (Index k = 0; k < zeros.size(); ++k) {
    if (zeros[k] <= kTellingZeros) facets.push_back(k);
  }
  return facets;
}

// diag(left) a diag(right)
Matrix scaled(const Vector& left, const Matrix& a, const Vector& right) {
  return Matrix::NullaryExpr(a.rows(), a.cols(),
                             [&](Index l, Index k) { return left[l] * a(l, k) * right[k]; });
}

// The cone of `map` with some `facets` from another, and with profiles that sum to 1.
Matrix with_facets(Matrix map, const Matrix& other, const std::vector<Index>& facets) {
  for (const Index k : facets) map.col(k) = other.col(k);
  return scaled(Vector::Ones(map.rows()), map, dual(map).colwise().sum());
}

}  // namespace

std::unique_ptr<Cone> tightest(const Fit& fit, const Runtime& runtime) {
  const std::array<Vector, 2> sums{component_sums(fit.sides[0], runtime),
                                   component_sums(fit.sides[1], runtime)};
  Matrix free = Matrix::Ones(sums[0].size(), sums[0].size());
  free.diagonal().setZero();
  free.topRows(fit.known).setZero();
  const auto tight_for = [&](int axis, const Matrix& free_tilts) -> std::optional<Tight> {
    if (fit.sides[axis].sample->counts[axis] <= free.rows()) return std::nullopt;
    const Estimates estimates = estimates_of(fit.sides[axis], sums[1 - axis], runtime);
    return search(estimates, profiles_of(fit.sides[1 - axis], sums[1 - axis], runtime), free_tilts,
                  fit.sides[axis].dispersion, runtime.over(1));
  };
  const std::optional<Tight> rows = tight_for(0, free);
  if (!rows) return nullptr;
  auto cone = std::make_unique<Cone>(Cone{rows->map, rows->covariances, {}, sums[1]});
  const std::vector<Index> edges = unpinned_facets(rows->zeros);
  if (edges.empty()) return cone;
  const std::optional<Tight> columns = tight_for(1, free.transpose());
  const bool telling =
      columns && columns->zeros.tail(free.rows() - fit.known).mean() > kTellingZeros;
  const std::vector<Index> open = open_facets(rows->thinning);
  if (open.empty() && !telling) return cone;
  const Vector masses = sums[0].cwiseProduct(sums[1]);
  const Matrix widest = columns ? scaled(masses.cwiseInverse(), dual(columns->map), masses)
                                : Matrix::Identity(free.rows(), free.rows());
  // Zeros in the profiles place an open facet, and cast doubt on one that an edge alone has placed.
  Matrix wide = with_facets(cone->map, widest, telling ? edges : open);
  if (telling && !open.empty()) {
    cone->map = with_facets(cone->map, widest, open);
    wide = with_facets(wide, rows->map, open);
  }
  cone->other = product(dual(cone->map).transpose(), wide);
  return cone;
}

std::array<Matrix, 2> Cone::maps() const {
  const Matrix loadings = scaled(sums, map, sums.cwiseInverse());
  return {loadings, dual(loadings)};
}

}  // namespace qb::cone
