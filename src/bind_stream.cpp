#include "bind.h"
#include "models/stream/classifier.h"
#include "models/stream/clustering.h"
#include "models/stream/donors.h"

namespace qb::bind {
namespace {

// The list has a column of `means` and of `scatters` for each blob.
stream::Sketch stream_sketch(const Rcpp::List& state, Index columns) {
  const MatrixView means = matrix(state, "means", columns);
  const MatrixView scatters = matrix(state, "scatters", packed_size(columns), means.cols);
  const double* counts = doubles(state, "counts", means.cols);
  const std::int32_t* components =
      indices(element(state, "components"), "components", means.cols, 1, stream::kMostBlobs);
  require(means.cols <= stream::kMostBlobs, "means");
  stream::Sketch sketch(means.cols, stream::Blob(columns));
  for (Index b = 0; b < means.cols; ++b) {
    require(counts[b] >= 1 && counts[b] < 1e12 && counts[b] == std::floor(counts[b]), "counts");
    sketch[b].count = counts[b];
    sketch[b].component = components[b] - 1;
    sketch[b].mean = to_matrix(means.col_range({b, b + 1}));
    if (counts[b] > 1) sketch[b].scatter = to_matrix(scatters.col_range({b, b + 1}));
    require(sketch[b].mean.allFinite() && sketch[b].scatter.allFinite(), "means");
  }
  return sketch;
}

// A column for each item. One that is empty is zeros.
template <class Item, class Part>
Rcpp::NumericMatrix stacked(const std::vector<Item>& items, Index size, const Part& part) {
  Rcpp::NumericMatrix out = zeros(size, static_cast<Index>(items.size()));
  for (Index k = 0; k < out.ncol(); ++k) {
    const auto& values = part(items[k]);
    std::copy_n(values.data(), values.size(), out.begin() + k * size);
  }
  return out;
}

std::vector<int> from_one(const std::vector<Index>& places) {
  std::vector<int> numbers(places.size());
  for (std::size_t k = 0; k < places.size(); ++k) numbers[k] = static_cast<int>(places[k] + 1);
  return numbers;
}

Rcpp::List stream_state(const stream::Sketch& sketch) {
  using Rcpp::Named;
  using stream::Blob;
  std::vector<double> counts;
  stream::Labels components;
  for (const Blob& blob : sketch) {
    counts.push_back(blob.count);
    components.push_back(blob.component);
  }
  const Index d = sketch[0].mean.size();
  return Rcpp::List::create(
      Named("counts") = counts, Named("components") = from_one(components),
      Named("means") = stacked(sketch, d, [](const Blob& b) { return b.mean; }),
      Named("scatters") = stacked(sketch, packed_size(d), [](const Blob& b) { return b.scatter; }));
}

Rcpp::List stream_posterior(const stream::Sampled& found, const stream::Frame& frame) {
  using Rcpp::Named;
  using stream::Component;
  const std::vector<Component>& components = found.best.components;
  std::vector<double> sizes, freedoms;
  for (const Component& component : components) {
    sizes.push_back(component.size);
    freedoms.push_back(component.freedom);
  }
  const auto ends = [](const stream::Gap& gap) {
    return std::vector<double>{static_cast<double>(gap.place + 1), gap.inner, gap.outer, gap.image};
  };
  const Index d = frame.size();
  return Rcpp::List::create(
      Named("count") = to_r(view_of(found.counts)), Named("columns") = from_one(frame.columns),
      Named("origin") = to_r(view_of(frame.centres)), Named("units") = to_r(view_of(frame.scales)),
      Named("gaps") = stacked(frame.gaps, 4, ends), Named("sizes") = sizes,
      Named("freedoms") = freedoms,
      Named("centres") = stacked(components, d, [](const Component& c) { return c.centre; }),
      Named("scales") = stacked(components, d * d, [](const Component& c) { return c.scale; }),
      Named("clusters") = from_one(found.best.clusters),
      Named("shape") = static_cast<int>(found.best.shape) + 1);
}

stream::Frame stream_frame(const Rcpp::List& posterior, Index all_columns) {
  const Index d = matrix(posterior, "centres").rows;
  const std::int32_t* columns =
      indices(element(posterior, "columns"), "columns", d, 1, all_columns);
  stream::Frame frame{
      {}, column_vector(posterior, "origin", d), column_vector(posterior, "units", d), {}};
  for (Index j = 0; j < d; ++j) frame.columns.push_back(columns[j] - 1);
  const MatrixView gaps = matrix(posterior, "gaps", 4);
  for (Index k = 0; k < gaps.cols; ++k) {
    require(gaps(0, k) >= 1 && gaps(0, k) <= static_cast<double>(d), "gaps");
    frame.gaps.push_back({static_cast<Index>(gaps(0, k)) - 1, gaps(1, k), gaps(2, k), gaps(3, k)});
  }
  return frame;
}

stream::Classifier stream_classifier(const Rcpp::List& posterior) {
  const MatrixView centres = matrix(posterior, "centres");
  const Index d = centres.rows;
  const MatrixView scales = matrix(posterior, "scales", d * d, centres.cols);
  const Vector sizes = column_vector(posterior, "sizes", centres.cols);
  const Vector freedoms = column_vector(posterior, "freedoms", centres.cols);
  require(centres.cols > 0 && (freedoms.array() > 0).all(), "freedoms");
  std::vector<stream::Component> components;
  for (Index c = 0; c < centres.cols; ++c) {
    components.push_back({sizes[c], freedoms[c], to_matrix(centres.col_range({c, c + 1})),
                          to_matrix({scales.data + c * d * d, d, d, 1, d})});
  }
  return stream::Classifier(components);
}

}  // namespace
}  // namespace qb::bind

// `guesses` is the batch with its holes filled. `goes_on(trace)` says if the chains are to double.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_stream_read(const Rcpp::List& state, SEXP batch, SEXP guesses,
                           const Rcpp::List& settings, const Rcpp::Function& goes_on,
                           const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::MatrixView x = bind::view(batch);
  const qb::MatrixView filled = bind::view(guesses);
  bind::require(x.rows > 0 && filled.rows == x.rows && filled.cols == x.cols, "guesses");
  const qb::Index most = bind::whole(settings, "max_clusters", 1, qb::stream::kMostBlobs / 3);
  const qb::Index wanted =
      bind::has(settings, "clusters") ? bind::whole(settings, "clusters", 1, most) : 0;
  const qb::Runtime runtime = bind::runtime(control);
  qb::stream::Clustering clustering(
      bind::stream_sketch(state, x.cols),
      {most, wanted, bind::column_vector(settings, "rounding", x.cols),
       bind::sample_options(control, 0), bind::whole(settings, "refinements", 0)},
      runtime);
  clustering.read(
      x, filled, [&](const qb::Trace& trace) { return Rcpp::as<int>(goes_on(bind::to_r(trace))); });
  return Rcpp::List::create(
      Rcpp::Named("state") = bind::stream_state(clustering.sketch()),
      Rcpp::Named("posterior") = bind::stream_posterior(clustering.found(), clustering.frame()));
}

// Each row's chance of each cluster or, if `briefly`, its likeliest cluster and the chance of that.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_stream_chances(const Rcpp::List& posterior, SEXP rows, bool briefly,
                                       const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::MatrixView x = bind::view(rows);
  const qb::stream::Frame frame = bind::stream_frame(posterior, x.cols);
  const qb::stream::Classifier classifier = bind::stream_classifier(posterior);
  const qb::Index parts = classifier.count();
  const std::int32_t* clusters =
      bind::indices(bind::element(posterior, "clusters"), "clusters", parts, 1, parts);
  const qb::Index count = *std::max_element(clusters, clusters + parts);
  Rcpp::NumericMatrix chances = bind::allocate(x.rows, briefly ? 2 : count);
  Eigen::Map<qb::Matrix> out(chances.begin(), chances.nrow(), chances.ncol());
  const auto write = [&](qb::Range block) {
    qb::Vector values(x.cols), point, logs, weights;
    for (qb::Index i = block.begin; i < block.end; ++i) {
      for (qb::Index j = 0; j < x.cols; ++j) values[j] = x(i, j);
      frame.place(values, point);
      classifier.weigh(point, qb::stream::holes_of(point), logs);
      const double most = logs.maxCoeff();
      weights.setZero(count);
      for (qb::Index c = 0; c < parts; ++c) weights[clusters[c] - 1] += std::exp(logs[c] - most);
      weights /= weights.sum();
      qb::Index best = 0;
      weights.maxCoeff(&best);
      if (briefly) {
        out.row(i) << static_cast<double>(best + 1), weights[best];
      } else {
        out.row(i) = weights;
      }
    }
  };
  bind::runtime(control).for_each(qb::split_evenly(x.rows, classifier.work_per_point()), write);
  return chances;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_stream_guesses(SEXP rows, SEXP donors, const Rcpp::List& settings,
                                       const Rcpp::List& control) {
  namespace bind = qb::bind;
  const qb::MatrixView x = bind::view(rows);
  const qb::MatrixView others = bind::view(donors);
  bind::require(others.cols == x.cols, "donors");
  Rcpp::NumericMatrix filled = bind::to_r(x);
  qb::stream::fill_from_donors(x, others, bind::column_vector(settings, "scale", x.cols),
                               bind::whole(settings, "count", 1), filled.begin(),
                               bind::runtime(control));
  return filled;
}
