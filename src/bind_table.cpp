#include "bind.h"
#include "models/table/location.h"
#include "models/table/mixture.h"

namespace qb::bind {
namespace {

table::Mixture read_mixture(const Rcpp::List& spec, Index width) {
  const MatrixView means = matrix(spec, "means", width);
  require(means.cols > 0, "means");
  const MatrixView precisions = matrix(spec, "precisions", width, width * means.cols);
  const double* weights = doubles(spec, "log_weights", means.cols);
  std::vector<table::Group> groups;
  for (Index g = 0; g < means.cols; ++g) {
    groups.push_back({to_matrix(means.col_range({g, g + 1})),
                      to_matrix(precisions.col_range({g * width, (g + 1) * width})), weights[g]});
  }
  return table::Mixture(std::move(groups));
}

Rcpp::List describe_mixture(const table::Mixture& mixture, Index width) {
  const auto count = static_cast<Index>(mixture.groups().size());
  Rcpp::NumericMatrix means = allocate(width, count);
  Rcpp::NumericMatrix precisions = allocate(width, width * count);
  Rcpp::NumericMatrix weights = allocate(1, count);
  for (Index g = 0; g < count; ++g) {
    const table::Group& group = mixture.groups()[g];
    std::copy_n(group.mean.data(), width, means.begin() + g * width);
    std::copy_n(group.precision.data(), width * width, precisions.begin() + g * width * width);
    weights[g] = group.log_weight;
  }
  return Rcpp::List::create(Rcpp::Named("means") = means, Rcpp::Named("precisions") = precisions,
                            Rcpp::Named("log_weights") = weights);
}

std::vector<table::Mixture> read_mixtures(const Rcpp::List& job, Index width) {
  std::vector<table::Mixture> mixtures;
  for (SEXP spec : sublist(job, "mixtures")) {
    require(TYPEOF(spec) == VECSXP, "mixtures");
    mixtures.push_back(read_mixture(spec, width));
  }
  return mixtures;
}

table::MixedTable mixed_table(const Rcpp::List& job) {
  table::MixedTable table{Table(matrix(job, "numbers")), {}, {}};
  table.labels = Table(matrix(job, "labels", table.numbers.rows()));
  const std::int32_t* levels =
      indices(element(job, "levels"), "levels", table.labels.cols(), 1, 1000);
  table.levels.assign(levels, levels + table.labels.cols());
  for (const Table* values : {&table.numbers, &table.labels}) {
    for (Index j = 0; j < values->cols(); ++j) {
      bool observed = false;
      for (Index i = 0; i < values->rows(); ++i) {
        const double value = (*values)(i, j);
        if (std::isnan(value)) continue;
        observed = true;
        require(values == &table.numbers || (value >= 1 && value <= levels[j]), "labels");
      }
      require(observed, "numbers");
    }
  }
  return table;
}

Index hole_count(const Table& values) {
  Index count = 0;
  for (Index i = 0; i < values.rows(); ++i) count += row_of(values, i).array().isNaN().count();
  return count;
}

}  // namespace
}  // namespace qb::bind

// Takes `steps` of EM on the `values`, from the job's `mixtures` or else from new ones of the given
// `sizes`, which start from the `filled` values.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_fit_mixtures(const Rcpp::List& job, const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::Runtime runtime = bind::runtime(control);
  const qb::Table values(bind::matrix(job, "values"));
  bind::require(values.rows() > 0 && values.cols() > 0, "values");
  const qb::table::Shrinkage shrinkage{bind::magnitude(job, "to_diagonal"),
                                       bind::magnitude(job, "to_shared"),
                                       bind::magnitude(job, "ridge")};
  std::vector<qb::table::Mixture> mixtures;
  if (bind::has(job, "mixtures")) {
    mixtures = bind::read_mixtures(job, values.cols());
  } else {
    const qb::Table filled(bind::matrix(job, "filled", values.rows(), values.cols()));
    const qb::Index count = Rf_xlength(bind::element(job, "sizes"));
    const std::int32_t* sizes = bind::indices(bind::element(job, "sizes"), "sizes", count, 1, 1000);
    const qb::SweepKey key{static_cast<std::uint64_t>(bind::field<int>(control, "seed")), 0, 0};
    mixtures.resize(count);
    runtime.run(count, [&](qb::Index k) {
      qb::Stream stream(key, k);
      mixtures[k].start(filled, sizes[k], shrinkage, stream, runtime.isa());
    });
  }
  const qb::Index steps = bind::whole(job, "steps", 0);
  for (qb::Index step = 0; step < steps; ++step) {
    runtime.run(static_cast<qb::Index>(mixtures.size()),
                [&](qb::Index k) { mixtures[k].improve(values, shrinkage, runtime.isa()); });
  }
  Rcpp::List out;
  for (const auto& mixture : mixtures)
    out.push_back(bind::describe_mixture(mixture, values.cols()));
  return out;
}

// The `values` with each hole at its conditional mean, averaged over the `mixtures`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_fill_by_mixtures(const Rcpp::List& job, const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::Runtime runtime = bind::runtime(control);
  const qb::Table values(bind::matrix(job, "values"));
  const std::vector<qb::table::Mixture> mixtures = bind::read_mixtures(job, values.cols());
  qb::Table filled(values.rows(), values.cols());
  runtime.for_each(qb::split_evenly(values.rows(), qb::kTaskWork / 100), [&](qb::Range rows) {
    for (const auto& mixture : mixtures) {
      mixture.fill(values, rows, 1 / static_cast<double>(mixtures.size()), filled, runtime.isa());
    }
  });
  return bind::to_r(filled.view());
}

// Runs two chains. After the `warmup`, each keeps the holes at every `gap` sweeps, `kept` times.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_draw_table(const Rcpp::List& job, const Rcpp::List& control) {
  namespace bind = qb::bind;
  constexpr qb::Index kChains = 2;
  const qb::Runtime runtime = bind::runtime(control);
  const qb::table::MixedTable table = bind::mixed_table(job);
  const Rcpp::List given = bind::sublist(job, "prior");
  const qb::table::LocationPrior prior{
      bind::magnitude(given, "freedom"), bind::magnitude(given, "scatter"),
      bind::magnitude(given, "effect"), bind::magnitude(given, "class_count"),
      bind::magnitude(given, "level_count")};
  bind::require(table.numbers.rows() >= table.numbers.cols(), "numbers");
  const qb::Index warmup = bind::whole(job, "warmup", 0);
  const qb::Index gap = bind::whole(job, "gap", 1);
  const qb::Index kept = bind::whole(job, "kept", 1);
  const auto seed = static_cast<std::uint64_t>(bind::field<int>(control, "seed"));
  const qb::Index holes = bind::hole_count(table.numbers) + bind::hole_count(table.labels);
  const qb::Index watched = table.numbers.cols() + table.labels.cols() + 1;
  Rcpp::NumericMatrix draws = bind::allocate(holes, kChains * kept);
  Rcpp::NumericMatrix trace = bind::allocate(watched, kChains * kept * gap);
  const std::array<double*, 2> out{draws.begin(), trace.begin()};
  std::vector<qb::table::LocationChain> chains;
  for (std::uint64_t chain = 0; chain < kChains; ++chain) {
    qb::Stream stream({seed, chain, 0}, 1);
    chains.emplace_back(table, prior, bind::whole(job, "classes", 1), stream);
  }
  runtime.with_threads_ready([&] {
    for (qb::Index sweep = -warmup; sweep < kept * gap; ++sweep) {
      runtime.run(kChains, [&](qb::Index k) {
        qb::Stream stream(
            {seed, static_cast<std::uint64_t>(k), static_cast<std::uint64_t>(sweep + warmup)}, 0);
        chains[k].sweep(stream, runtime.isa());
        if (sweep < 0) return;
        std::copy_n(chains[k].watched().data(), watched,
                    out[1] + (k * kept * gap + sweep) * watched);
        if ((sweep + 1) % gap == 0)
          chains[k].write_holes(out[0] + (sweep / gap * kChains + k) * holes);
      });
    }
  });
  return Rcpp::List::create(Rcpp::Named("draws") = draws, Rcpp::Named("trace") = trace);
}
