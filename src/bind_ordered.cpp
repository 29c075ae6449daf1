#include "bind.h"
#include "models/ordered/model.h"

namespace qb::bind {
namespace {

// From its `spans`, its `drifts`, its `periods` with a column for each axis, and its `logs`.
ordered::Kernel order_kernel(const Rcpp::List& spec) {
  const std::int32_t* spans = indices(element(spec, "spans"), "spans", 2, 0, 1 << 26);
  const MatrixView periods = matrix(spec, "periods", ordered::kSeasons, 2);
  ordered::Axes axes;
  for (int axis = 0; axis < 2; ++axis) {
    axes[axis] = {
        spans[axis], {periods(0, axis), periods(1, axis)}, doubles(spec, "drifts", 2)[axis]};
    require(axes[axis].drift > 0, "drifts");
    for (const double period : axes[axis].periods) require(period >= 0 && period < 1e9, "periods");
  }
  const Vector logs = column_vector(spec, "logs", ordered::kKernelParameters);
  require((logs.array() < 700).all() && logs.tail(2 * ordered::kLengths).allFinite(), "logs");
  return {axes, logs};
}

ordered::KernelPrior kernel_prior(const Rcpp::List& spec) {
  return {column_vector(spec, "means", ordered::kKernelParameters),
          column_vector(spec, "sds", ordered::kKernelParameters)};
}

// Sorted sites, each with its `sheet`, its places `along` and `across`, and its `noise`.
ordered::Sheets order_sheets(const Rcpp::List& spec, const ordered::Axes& axes) {
  const Index count = Rf_xlength(element(spec, "sheet"));
  const std::int32_t* sheet = indices(element(spec, "sheet"), "sheet", count, 0, INT_MAX);
  const std::int32_t* along = indices(element(spec, "along"), "along", count, 0, axes[0].span);
  const std::int32_t* across = indices(element(spec, "across"), "across", count, 0, axes[1].span);
  const double* noise = doubles(spec, "noise", count);
  std::vector<ordered::Site> sites(count);
  for (Index k = 0; k < count; ++k) {
    sites[k] = {sheet[k], {along[k], across[k]}, noise[k]};
    require(k == 0 || std::tie(sheet[k - 1], across[k - 1], along[k - 1]) <=
                          std::tie(sheet[k], across[k], along[k]),
            "sheet");
  }
  return ordered::Sheets(std::move(sites));
}

std::optional<ordered::LinePrior> line_prior(SEXP spec, Index lines) {
  if (Rf_isNull(spec)) return std::nullopt;
  ordered::Kernel kernel = order_kernel(spec);
  const std::int32_t* positions =
      indices(element(spec, "positions"), "positions", lines, 0, kernel.axes()[0].span);
  return ordered::LinePrior{{positions, positions + lines}, std::move(kernel), kernel_prior(spec)};
}

ordered::Model ordered_model(const Rcpp::List& problem, const Runtime& runtime) {
  const auto given = field<std::vector<int>>(problem, "sizes");
  const std::vector<Index> sizes(given.begin(), given.end());
  const Rcpp::List noise = sublist(problem, "kernel");
  ordered::Kernel kernel = order_kernel(noise);
  ordered::Sheets sheets = order_sheets(sublist(problem, "sites"), kernel.axes());
  const Index count = sheets.size();
  const auto axes = field<std::vector<int>>(problem, "axes");
  ordered::Design design{{},
                         {axes.begin(), axes.end()},
                         matrix(problem, "covariates", count),
                         axes.empty() ? 0 : axes[0],
                         {},
                         {}};
  const Rcpp::List lines = sublist(problem, "lines");
  const Rcpp::List priors = sublist(problem, "priors");
  std::vector<std::optional<ordered::LinePrior>> orders;
  for (R_xlen_t k = 0; k < lines.size(); ++k) {
    design.lines.push_back(indices(lines[k], "lines", count, 0, sizes.at(k) - 1));
    orders.push_back(line_prior(priors[k], sizes[k]));
  }
  ordered::Settings settings{magnitude(problem, "alpha"), field<bool>(problem, "offsets"),
                             field<std::vector<bool>>(problem, "uneven"), kernel_prior(noise)};
  return {std::move(design),
          std::move(sheets),
          doubles(problem, "values", count),
          std::move(kernel),
          sizes,
          orders,
          std::move(settings),
          runtime};
}

using OrderedPointer = Rcpp::XPtr<ordered::Model>;

// For each block, a matrix with a column for each line and the draws one below another.
Rcpp::List stacked_points(const ordered::Model& model, const std::vector<ordered::Point>& points) {
  const auto count = static_cast<Index>(points.size());
  Rcpp::List out(model.blocks().size());
  for (R_xlen_t k = 0; k < out.size(); ++k) {
    out[k] = zeros(count * model.blocks()[k].columns(), model.blocks()[k].lines());
  }
  for (Index d = 0; d < count; ++d) {
    const ordered::Point& point = points[d];
    for (R_xlen_t k = 0; k < out.size(); ++k) {
      const Index width = point[k].cols();
      for (Index i = 0; i < point[k].rows(); ++i) {
        std::copy_n(point[k].row(i), width, REAL(out[k]) + (i * count + d) * width);
      }
    }
  }
  return out;
}

}  // namespace
}  // namespace qb::bind

// [[Rcpp::export(rng = false)]]
SEXP cpp_ordered_model(const Rcpp::List& problem, const Rcpp::List& control) {
  namespace bind = qb::bind;
  auto model =
      std::make_unique<qb::ordered::Model>(bind::ordered_model(problem, bind::runtime(control)));
  return bind::OrderedPointer(model.release(), true, R_NilValue, problem);
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_ordered_copy(SEXP pointer) {
  const qb::bind::OrderedPointer model(pointer);
  return qb::bind::OrderedPointer(new qb::ordered::Model(*model), true, R_NilValue, pointer);
}

// [[Rcpp::export(rng = false)]]
void cpp_ordered_observe(SEXP pointer, const Rcpp::NumericVector& values,
                         const Rcpp::NumericVector& noise, const Rcpp::List& control) {
  namespace bind = qb::bind;
  qb::ordered::Model& model = *bind::OrderedPointer(pointer);
  bind::require(values.size() == model.size() && noise.size() == model.size(), "values");
  model.observe(values.begin(), noise.begin(), bind::runtime(control));
}

// Takes some steps in learning the kernels, adds some components, and sweeps. Gives the objective
// and the rank.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_ordered_round(SEXP pointer, const Rcpp::List& round,
                                      const Rcpp::List& control) {
  namespace bind = qb::bind;
  qb::ordered::Model& model = *bind::OrderedPointer(pointer);
  const qb::Runtime runtime = bind::runtime(control);
  const qb::ordered::Accuracy accuracy{bind::whole(round, "solver_steps", 1),
                                       bind::magnitude(round, "solver_tolerance")};
  const int kernel_steps = bind::whole(round, "kernel_steps", 0);
  const int sweeps = bind::whole(round, "sweeps", 1);
  const bool learns = bind::field<bool>(round, "learns");
  const bool averages = bind::field<bool>(round, "averages");
  const bool drops = bind::field<bool>(round, "drops");
  qb::Stream stream({2, 0, static_cast<std::uint64_t>(bind::whole(round, "number", 0))}, 0);
  const int added = bind::whole(round, "added", 0);
  runtime.with_threads_ready([&] {
    if (kernel_steps > 0) {
      model.learn_priors(averages, runtime);
      model.learn_noise(kernel_steps, averages, runtime);
    }
    model.add_components(added, stream);
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      if (drops) model.drop_dead_components();
      model.sweep(accuracy, learns, runtime);
    }
  });
  return {model.objective(runtime), static_cast<double>(model.rank())};
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_ordered_state(SEXP pointer) {
  namespace bind = qb::bind;
  const qb::ordered::Model& model = *bind::OrderedPointer(pointer);
  Rcpp::List blocks;
  for (const qb::ordered::Block& block : model.blocks()) {
    const qb::Vector logs = block.order() ? block.order()->kernel.logs() : qb::Vector();
    blocks.push_back(
        Rcpp::List::create(Rcpp::Named("means") = bind::to_r(block.mean.view().transposed()),
                           Rcpp::Named("strengths") = bind::to_r(block.strength),
                           Rcpp::Named("freedom") = bind::to_r(block.freedom),
                           Rcpp::Named("logs") = bind::to_r(logs)));
  }
  Rcpp::List levels;
  for (const qb::ordered::Levels& own : model.levels()) {
    levels.push_back(Rcpp::List::create(Rcpp::Named("variances") = bind::to_r(own.variances),
                                        Rcpp::Named("freedom") = bind::to_r(own.freedom)));
  }
  return Rcpp::List::create(Rcpp::Named("blocks") = blocks, Rcpp::Named("levels") = levels,
                            Rcpp::Named("logs") = bind::to_r(model.kernel().logs()));
}

// So many deviations from the variational means.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_ordered_deviations(SEXP pointer, int count, const Rcpp::List& control) {
  namespace bind = qb::bind;
  qb::ordered::Model& model = *bind::OrderedPointer(pointer);
  const qb::Runtime runtime = bind::runtime(control);
  std::vector<qb::ordered::Point> points;
  runtime.with_threads_ready([&] { points = model.deviations(count, runtime); });
  return bind::stacked_points(model, points);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_ordered_slopes(SEXP pointer, const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::Matrix covariance =
      bind::OrderedPointer(pointer)->slope_covariance(bind::runtime(control));
  return bind::to_r(qb::view_of(covariance));
}

// One sweep of a chain, and the blocks after it.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_ordered_draw(SEXP pointer, int chain, int sweep, const Rcpp::List& control) {
  namespace bind = qb::bind;
  qb::ordered::Model& model = *bind::OrderedPointer(pointer);
  const qb::Runtime runtime = bind::runtime(control);
  qb::Stream stream({static_cast<std::uint64_t>(bind::field<int>(control, "seed")),
                     static_cast<std::uint64_t>(chain), static_cast<std::uint64_t>(sweep)},
                    0);
  runtime.with_threads_ready([&] { model.draw_sweep(stream, runtime); });
  qb::ordered::Point point;
  for (const qb::ordered::Block& block : model.blocks()) point.push_back(block.mean);
  return bind::stacked_points(model, {point});
}

// The regression of each of the `targets` on `most` of the `sites` and, if they are `joint`, of the
// earlier targets. Each has a column of `places`, counted from 0, and of `slopes`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_conditionals(const Rcpp::List& job, const Rcpp::List& control) {
  namespace bind = qb::bind;
  namespace ordered = qb::ordered;
  const ordered::Kernel kernel = bind::order_kernel(bind::sublist(job, "kernel"));
  const ordered::Sheets sites = bind::order_sheets(bind::sublist(job, "sites"), kernel.axes());
  const ordered::Sheets targets = bind::order_sheets(bind::sublist(job, "targets"), kernel.axes());
  const ordered::Conditionals given = ordered::conditionals(
      targets, ordered::some_places(targets.size(), targets.size()),
      {&sites, bind::field<bool>(job, "joint") ? &targets : nullptr}, kernel,
      bind::whole(job, "most", 0, ordered::kMostNeighbours), 3e-5, bind::runtime(control));
  return Rcpp::List::create(
      Rcpp::Named("counts") = given.counts, Rcpp::Named("places") = given.places,
      Rcpp::Named("slopes") = given.slopes, Rcpp::Named("variances") = given.variances);
}
