#include "models/completion/growth.h"

#include "math/svd.h"

namespace qb::completion {
namespace {

// Each row's weight in the SVD. Without it, the leading vectors would sit on the busiest rows.
// The mean count keeps rows with few cells from dominating in their turn.
std::vector<double> row_weights(const SparseView& cells, const LineNoise& noise) {
  const double mean_count = static_cast<double>(cells.entries()) / static_cast<double>(cells.rows);
  std::vector<double> weights(cells.rows);
  for (Index i = 0; i < cells.rows; ++i) {
    const auto count = static_cast<double>(cells.entries_in(i));
    weights[i] = std::sqrt(2 * mean_count / (count + mean_count) *
                           (noise.uneven() ? noise.weights()[i] : 1));
  }
  return weights;
}

// One side as the residuals need it.
struct Weighted {
  Table means;
  std::vector<double> weights;
};

std::vector<double> weighted_residuals(const Model& model, int axis, const Weighted& own,
                                       const Weighted& other) {
  const SparseView cells = model.cells().along(axis);
  const Index rank = model.rank();
  const bool offsets = model.settings().offsets;
  std::vector<double> residuals(cells.entries());
  model.runtime().for_each(split_rows(cells, 4 * rank + 8), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double* u = own.means.row(i);
      for (Index e = cells.start[i]; e < cells.start[i + 1]; ++e) {
        const double* v = other.means.row(cells.index[e]);
        const double fit = dot(u, v, rank) + (offsets ? u[rank] + v[rank] : 0);
        residuals[e] = (cells.value[e] - fit) * own.weights[i] * other.weights[cells.index[e]];
      }
    }
  });
  return residuals;
}

// The right singular vectors belong to the side that a sweep updates last.
Svd residual_svd(Model& model, Index count) {
  const Runtime& runtime = model.runtime();
  const int axis = model.first_axis();
  const SparseView by_first = model.cells().along(axis);
  const SparseView by_last = model.cells().along(1 - axis);
  const Weighted first{model.side(axis).means(runtime),
                       row_weights(by_first, model.line_noise(axis))};
  const Weighted last{model.side(1 - axis).means(runtime),
                      row_weights(by_last, model.line_noise(1 - axis))};
  const std::vector<double> forward = weighted_residuals(model, axis, first, last);
  const std::vector<double> backward = weighted_residuals(model, 1 - axis, last, first);
  const auto times_residuals = [&](const SparseView& residuals) {
    return
        [&runtime, residuals](const Table& x, Table& out) { multiply(residuals, x, out, runtime); };
  };
  const LinearMap map{by_first.rows, by_first.cols,
                      times_residuals(by_first.with_values(forward.data())),
                      times_residuals(by_last.with_values(backward.data()))};
  Svd svd = truncated_svd(map, count, 3, runtime);
  for (Index j = 0; j < svd.v.rows(); ++j) {
    const LineNoise& noise = model.line_noise(1 - axis);
    row_of(svd.v, j) *= last.weights[j] / (noise.uneven() ? noise.weights()[j] : 1);
  }
  return svd;
}

double all_cells(const Model& model) {
  return static_cast<double>(model.side(0).size()) * static_cast<double>(model.side(1).size());
}

}  // namespace

double faint(const Model& model) { return model.settings().detection / std::sqrt(model.weight()); }

void grow(Model& model, Index count) {
  if (count == 0) return;
  Svd svd = residual_svd(model, count);
  // A component with prior variance g has singular value g sqrt(m p), times the share observed.
  const double to_variance =
      std::sqrt(all_cells(model)) / static_cast<double>(model.cells().count());
  const Vector variances = (svd.values * to_variance).cwiseMax(faint(model));
  for (Index j = 0; j < svd.v.rows(); ++j) {
    for (Index l = 0; l < count; ++l) {
      svd.v(j, l) *= std::sqrt(variances[l] * static_cast<double>(svd.v.rows()));
    }
  }
  model.add_components(svd.v, variances);
}

}  // namespace qb::completion
