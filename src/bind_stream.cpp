#include "bind.h"
#include "models/stream/clustering.h"

namespace qb::bind {
namespace {

// The list has a column of `means` and of `scatters` for each blob.
stream::Sketch stream_sketch(const Rcpp::List& state, Index columns, Index most_clusters) {
  const MatrixView means = matrix(state, "means", columns);
  const MatrixView scatters = matrix(state, "scatters", packed_size(columns), means.cols);
  const double* counts = doubles(state, "counts", means.cols);
  const std::int32_t* clusters =
      indices(element(state, "clusters"), "clusters", means.cols, 1, most_clusters);
  require(means.cols <= stream::kMostBlobs, "means");
  stream::Sketch sketch(means.cols, stream::Blob(columns));
  for (Index b = 0; b < means.cols; ++b) {
    require(counts[b] >= 1 && counts[b] < 1e15 && counts[b] == std::floor(counts[b]), "counts");
    sketch[b].count = counts[b];
    sketch[b].cluster = clusters[b] - 1;
    sketch[b].mean = to_matrix(means.col_range({b, b + 1}));
    sketch[b].scatter = to_matrix(scatters.col_range({b, b + 1}));
    require(sketch[b].mean.allFinite() && sketch[b].scatter.allFinite(), "means");
  }
  return sketch;
}

// A column for each item.
template <class Item, class Part>
Rcpp::NumericMatrix stacked(const std::vector<Item>& items, const Part& part) {
  const Index size = Matrix(part(items.front())).size();
  Rcpp::NumericMatrix out = allocate(size, static_cast<Index>(items.size()));
  for (Index k = 0; k < out.ncol(); ++k) {
    std::copy_n(Matrix(part(items[k])).data(), size, out.begin() + k * size);
  }
  return out;
}

Rcpp::List stream_result(const stream::Clustering& found) {
  using Rcpp::Named;
  using stream::Blob;
  using stream::Component;
  std::vector<double> counts, sizes, freedoms;
  std::vector<int> clusters, columns;
  for (const Blob& blob : found.sketch()) {
    counts.push_back(blob.count);
    clusters.push_back(static_cast<int>(blob.cluster + 1));
  }
  for (const Component& component : found.components()) {
    sizes.push_back(component.size);
    freedoms.push_back(component.freedom);
  }
  for (const Index j : found.frame().columns) columns.push_back(static_cast<int>(j + 1));
  const Rcpp::List state = Rcpp::List::create(
      Named("counts") = counts, Named("clusters") = clusters,
      Named("means") = stacked(found.sketch(), [](const Blob& b) { return b.mean; }),
      Named("scatters") = stacked(found.sketch(), [](const Blob& b) { return b.scatter; }),
      Named("hyper") = to_r(view_of(found.hyper())));
  const Rcpp::List posterior = Rcpp::List::create(
      Named("count") = to_r(view_of(found.counts())), Named("columns") = columns,
      Named("origin") = to_r(view_of(found.frame().centres)),
      Named("units") = to_r(view_of(found.frame().scales)), Named("sizes") = sizes,
      Named("freedoms") = freedoms,
      Named("centres") = stacked(found.components(), [](const Component& c) { return c.centre; }),
      Named("scales") = stacked(found.components(), [](const Component& c) { return c.scale; }));
  return Rcpp::List::create(Named("state") = state, Named("posterior") = posterior);
}

stream::Classifier stream_classifier(const Rcpp::List& posterior, Index all_columns) {
  const MatrixView centres = matrix(posterior, "centres");
  const Index d = centres.rows;
  const MatrixView scales = matrix(posterior, "scales", d * d, centres.cols);
  const Vector sizes = column_vector(posterior, "sizes", centres.cols);
  const Vector freedoms = column_vector(posterior, "freedoms", centres.cols);
  require(centres.cols > 0 && (freedoms.array() > 0).all(), "freedoms");
  const std::int32_t* columns =
      indices(element(posterior, "columns"), "columns", d, 1, all_columns);
  stream::Frame frame{
      {}, column_vector(posterior, "origin", d), column_vector(posterior, "units", d)};
  for (Index j = 0; j < d; ++j) frame.columns.push_back(columns[j] - 1);
  std::vector<stream::Component> components;
  for (Index c = 0; c < centres.cols; ++c) {
    components.push_back({sizes[c], freedoms[c], to_matrix(centres.col_range({c, c + 1})),
                          to_matrix({scales.data + c * d * d, d, d, 1, d})});
  }
  return {std::move(frame), components};
}

}  // namespace
}  // namespace qb::bind

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_stream_read(const Rcpp::List& state, SEXP batch, const Rcpp::List& settings,
                           const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::MatrixView x = bind::view(batch);
  const qb::Index most = bind::whole(settings, "max_clusters", 1, qb::stream::kMostBlobs / 3);
  const qb::Runtime runtime = bind::runtime(control);
  const qb::Vector hyper = bind::column_vector(state, "hyper", x.cols + 2);
  bind::require(x.rows > 0 && (hyper.array().abs() < 50).all(), "hyper");
  qb::stream::Clustering clustering(
      bind::stream_sketch(state, x.cols, most), hyper,
      {most, bind::column_vector(settings, "rounding", x.cols), bind::sample_options(control, 0)},
      runtime);
  clustering.read(x);
  return bind::stream_result(clustering);
}

// Each row's chance of each cluster or, if `briefly`, its likeliest cluster and the chance of that.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_stream_chances(const Rcpp::List& posterior, SEXP rows, bool briefly,
                                       const Rcpp::List& control) {
  const qb::MatrixView x = qb::bind::view(rows);
  const qb::stream::Classifier classifier = qb::bind::stream_classifier(posterior, x.cols);
  Rcpp::NumericMatrix chances = qb::bind::allocate(x.rows, briefly ? 2 : classifier.count());
  Eigen::Map<qb::Matrix> out(chances.begin(), chances.nrow(), chances.ncol());
  const auto write = [&](qb::Index i, qb::Vector& weights) {
    qb::Index best = 0;
    const double most = weights.maxCoeff(&best);
    weights = (weights.array() - most).exp();
    if (briefly) {
      out.row(i) << static_cast<double>(best + 1), 1 / weights.sum();
    } else {
      out.row(i) = weights / weights.sum();
    }
  };
  qb::bind::runtime(control).for_each(qb::split_evenly(x.rows, classifier.work_per_row()),
                                      [&](qb::Range block) { classifier.each(x, block, write); });
  return chances;
}
