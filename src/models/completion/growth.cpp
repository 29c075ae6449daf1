#include "models/completion/growth.h"

#include "math/float_product.h"
#include "math/sparse_lines.h"
#include "math/svd.h"
#include "models/completion/cheap.h"

namespace qb::completion {
namespace {

// Ratios of singular values: the most within the noise, and the least from it to the signal.
constexpr double kFlat = 1.2;
constexpr double kCliff = 1.5;

// Each row's weight in the SVD. Without it, the leading vectors would sit on the busiest rows.
// The mean count keeps rows with few cells from dominating in their turn.
std::vector<double> row_weights(const Model& model, int axis) {
  const Cells& cells = model.cells();
  const LineNoise& noise = model.noise().lines(axis);
  const Vector& prior_weights = model.factors().mode(axis).side.prior_weights();
  const double mean_count = cells.count() / cells.lines(axis);
  std::vector<double> weights(cells.along(axis).rows);
  for (Index i = 0; i < cells.along(axis).rows; ++i) {
    weights[i] = std::sqrt(2 * mean_count / (cells.count_in(axis, i) + mean_count) *
                           weight_of(noise.weights(), i) * weight_of(prior_weights, i));
  }
  return weights;
}

// One side as the residuals need it.
struct Weighted {
  Table means;
  std::vector<double> weights;
};

// Each cell's weighted error, given the `other` side's regressors.
template <class Number>
struct Residuals {
  template <Index W>
  QB_INLINE static void run(const SparseView& cells, const double* weights, Range rows,
                            const std::array<const Weighted*, 2>& sides,
                            const Gathered<Number>& other, Number* out) {
    std::vector<Number> own(other.stride());
    Buffer<double> fits;
    for (Index i = rows.begin; i < rows.end; ++i) {
      std::copy_n(sides[0]->means.row(i), other.cols(), own.data());
      const Line line{cells.index + cells.start[i], cells.entries_in(i)};
      fits.resize(line.count + kDotOverrun);
      LineKernels<W, Number>::dots(line, own.data(), {other.row(0), other.stride()}, fits.data());
      for (Index e = cells.start[i]; e < cells.start[i + 1]; ++e) {
        const double error =
            (weights ? weights[e] : 1) * (cells.value[e] - fits[e - cells.start[i]]);
        out[e] =
            static_cast<Number>(error * sides[0]->weights[i] * sides[1]->weights[cells.index[e]]);
      }
    }
  }
};

template <class Number>
Buffer<Number> weighted_residuals(Model& model, const Working& working, int axis,
                                  const std::array<const Weighted*, 2>& sides) {
  const SparseView cells = working.along(model.cells(), axis);
  const Factorisation& factors = model.factors();
  const Runtime& runtime = factors.mode(axis).runtime;
  const Table paired =
      times(sides[1]->means, pairing(factors.dimension(), factors.prior().offsets), runtime);
  Gathered<Number> other;
  other.reshape({0, paired.rows()}, paired.cols(), kVectorBytes);
  other.fill(paired, nullptr, runtime);
  Buffer<Number> residuals(cells.entries());
  runtime.for_each(split_rows(cells, factors.rank() + 16), [&](Range rows) {
    dispatch<Residuals<Number>>(runtime.isa(), cells, working.weights_along(model.cells(), axis),
                                rows, sides, other, residuals.data());
  });
  return residuals;
}

template <class Number>
Svd residual_svd(Model& model, const std::array<Weighted, 2>& sides, Index count) {
  const Runtime& runtime = model.factors().mode(0).runtime;
  const Working working = model.working();
  const std::array<Buffer<Number>, 2> residuals{
      weighted_residuals<Number>(model, working, 0, {&sides[0], &sides[1]}),
      weighted_residuals<Number>(model, working, 1, {&sides[1], &sides[0]})};
  const auto along = [&](int axis) {
    return [&, axis](const Table& x, Table& out) {
      const SparseView cells = model.cells().along(axis);
      if constexpr (std::is_same_v<Number, float>) {
        multiply(cells, residuals[axis].data(), x, out, runtime);
      } else {
        multiply(cells.with_values(residuals[axis].data()), x, out, runtime);
      }
    };
  };
  return truncated_svd({sides[0].means.rows(), sides[1].means.rows(), along(0), along(1)}, count, 3,
                       runtime);
}

struct Directions {
  Vector values;
  Table vectors;  // on the side that a sweep updates last
};

Directions residual_directions(Model& model, Index count) {
  const Runtime& runtime = model.factors().mode(0).runtime;
  const std::array<Weighted, 2> sides{
      Weighted{model.factors().side(0).means(runtime), row_weights(model, 0)},
      Weighted{model.factors().side(1).means(runtime), row_weights(model, 1)}};
  Svd svd =
      (model.floats_suffice() ? residual_svd<float> : residual_svd<double>)(model, sides, count);
  const int last = model.last_axis();
  Table& vectors = last == 0 ? svd.u : svd.v;
  const LineNoise& noise = model.noise().lines(last);
  const Vector& prior_weights = model.factors().side(last).prior_weights();
  for (Index j = 0; j < vectors.rows(); ++j) {
    row_of(vectors, j) *=
        sides[last].weights[j] / weight_of(noise.weights(), j) / weight_of(prior_weights, j);
  }
  return Directions{svd.values, std::move(vectors)};
}

// Values that fall off a cliff onto a flat run have shown the rank, and the rest are noise. Two of
// those are kept as spares: if they live, the search adds more.
void drop_noise(Directions& found) {
  const Vector& values = found.values;
  Index signal = values.size() - 1;
  while (signal > 0 && values[signal - 1] < kFlat * values[values.size() - 1]) --signal;
  if (signal == 0 || signal + 4 > values.size() || values[signal - 1] < kCliff * values[signal]) {
    return;
  }
  found.values.conservativeResize(signal + 2);
  found.vectors = Table(found.vectors.view().col_range({0, signal + 2}));
}

}  // namespace

void grow(Model& model, Index count, bool at_most) {
  if (count == 0) return;
  Directions found = residual_directions(model, count);
  if (at_most) drop_noise(found);
  const Cells& cells = model.cells();
  // A component with prior variance g has singular value g sqrt(m p), times the share observed.
  const double to_variance = std::sqrt(cells.lines(0) * cells.lines(1)) / cells.count();
  const Vector variances = (found.values * to_variance).cwiseMax(model.least_visible());
  const Vector lengths = (variances * cells.lines(model.last_axis())).cwiseSqrt();
  for (Index j = 0; j < found.vectors.rows(); ++j) {
    row_of(found.vectors, j).array() *= lengths.array();
  }
  model.factors().add_components(model.last_axis(), found.vectors, variances);
}

}  // namespace qb::completion
