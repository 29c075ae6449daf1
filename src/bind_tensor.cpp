#include "bind_job.h"
#include "bind_observations.h"
#include "models/tensor/posterior.h"
#include "models/tensor/variational.h"

namespace qb::bind {
namespace {

tensor::Places tensor_places(const Rcpp::List& index, const std::vector<Index>& sizes) {
  require(sizes.size() >= 2 && static_cast<std::size_t>(index.size()) == sizes.size(), "index");
  tensor::Places places{Rf_xlength(VECTOR_ELT(index, 0)), {}};
  for (R_xlen_t k = 0; k < index.size(); ++k) {
    require(sizes[k] > 0, "sizes");
    places.indices.push_back(indices(VECTOR_ELT(index, k), "index", places.count, 1, sizes[k]));
  }
  return places;
}

std::vector<Index> mode_sizes(const Rcpp::List& data) {
  const auto sizes = field<std::vector<int>>(data, "sizes");
  require(sizes.size() >= 3, "sizes");
  return {sizes.begin(), sizes.end()};
}

tensor::Source tensor_source(const Rcpp::List& data, const Rcpp::List& spec) {
  const std::vector<Index> sizes = mode_sizes(data);
  const tensor::Places places = tensor_places(sublist(data, "index"), sizes);
  return {places.count,
          sizes,
          places.indices,
          doubles(data, "value", places.count),
          field<double>(data, "centre"),
          magnitude(data, "scale"),
          doubles_or_null(data, "weights", places.count),
          has(spec, "response")};
}

tensor::Settings tensor_settings(const Rcpp::List& spec, const tensor::Source& cells) {
  using Kind = completion::LineNoise::Kind;
  const CellSource first_two{{cells.count, cells.indices[0], cells.indices[1], cells.value},
                             cells.sizes[0],
                             cells.sizes[1],
                             cells.centre,
                             cells.scale,
                             cells.weight};
  tensor::Settings settings{magnitude(spec, "alpha"),
                            noise(spec),
                            field<std::vector<bool>>(spec, "uneven"),
                            field<bool>(spec, "free_noise") ? Kind::free : Kind::moderate,
                            field<bool>(spec, "offsets"),
                            inverse_gamma(sublist(spec, "offset_prior")),
                            field<double>(sublist(spec, "offset_prior"), "level"),
                            inverse_gamma(sublist(spec, "component_prior")),
                            response(spec, first_two)};
  require(settings.uneven.size() == cells.sizes.size(), "uneven");
  return settings;
}

class TensorFitter : public Fitter {
 public:
  TensorFitter(const Rcpp::List& data, const Rcpp::List& spec)
      : source_(tensor_source(data, spec)),
        settings_(tensor_settings(spec, source_)),
        ranks_{whole(spec, "ceiling", 0), field<bool>(spec, "fixed_rank")},
        tolerance_(magnitude(spec, "search_tolerance")) {}

  Optimisable& build(const Runtime& runtime, bool resumed) override {
    cells_ = tensor::sort_cells(source_, runtime);
    fit_ = std::make_unique<tensor::Variational>(tensor::Model(cells_, settings_, runtime), ranks_);
    if (!resumed) fit_->start();
    search_ = std::make_unique<RankSearch>(*fit_, tolerance_);
    return *search_;
  }

  void set_alpha(double alpha) override { fit_->set_alpha(alpha); }

  Rcpp::List describe_optimum() override {
    const tensor::Model& model = fit_->model();
    const Kept kept = allocate_output(model.moments(0).cols(), 1);
    for (int mode = 0; mode < model.modes(); ++mode) {
      tensor::write_moments(model, mode, kept.output.entries[mode]);
      const Vector log_noise = model.log_noise(mode);
      std::copy_n(log_noise.data(), log_noise.size(), kept.output.log_noise[mode]);
    }
    *kept.output.sigma = std::sqrt(model.typical_noise());
    if (const auto& response = model.response()) {
      completion::write(*response, 0, 1, kept.output.observations);
    }
    return kept.list;
  }

  Draws prepare_draws(const Rcpp::List& plan, const SampleOptions& options) override {
    tensor::try_spares(fit_->model(), ranks_.ceiling, options.seed);
    const Index draws = options.kept * options.chains;
    const Kept kept = allocate_output(fit_->model().columns() * draws, draws);
    const tensor::Places watched =
        tensor_places(sublist(sublist(plan, "watched"), "index"), source_.sizes);
    return {kept.list, [this, watched, output = kept.output] {
              return std::make_unique<tensor::Gibbs>(fit_->model(), watched, output);
            }};
  }

 private:
  // The arrays that R keeps, and the core's view of them.
  struct Kept {
    Rcpp::List list;
    tensor::Draws output;
  };

  // Each slot has `width` numbers.
  Kept allocate_output(Index width, Index draws) const {
    Rcpp::NumericMatrix sigma = zeros(draws, 1);
    const KeptObservations more = allocate_response(fit_->model().response(), draws);
    tensor::Draws output{draws, {}, {}, sigma.begin(), more.output};
    Rcpp::List slots(cells_.size());
    Rcpp::List log_noise(cells_.size());
    for (R_xlen_t mode = 0; mode < slots.size(); ++mode) {
      slots[mode] = zeros(width, cells_[mode].size() + 1);
      log_noise[mode] = zeros(cells_[mode].size(), 1);
      output.entries.push_back(REAL(VECTOR_ELT(slots, mode)));
      output.log_noise.push_back(REAL(VECTOR_ELT(log_noise, mode)));
    }
    const auto repeats = static_cast<int>(tensor::count_repeats(cells_[0]));
    return {
        Rcpp::List::create(Rcpp::Named("slots") = slots, Rcpp::Named("log_noise") = log_noise,
                           Rcpp::Named("sigma") = sigma, Rcpp::Named("observations") = more.list,
                           Rcpp::Named("repeats") = repeats),
        output};
  }

  tensor::Source source_;
  tensor::Settings settings_;
  tensor::RankOptions ranks_;
  double tolerance_;
  tensor::Tensor cells_;
  std::unique_ptr<tensor::Variational> fit_;
  std::unique_ptr<RankSearch> search_;
};

}  // namespace
}  // namespace qb::bind

// [[Rcpp::export(rng = false)]]
SEXP cpp_tensor_job(const Rcpp::List& data, const Rcpp::List& model, const Rcpp::List& control) {
  return qb::bind::new_job(std::make_unique<qb::bind::TensorFitter>(data, model),
                           Rcpp::List::create(data, model), control);
}

// A row for each cell. `reading` has the `first` of each slot's numbers to read, from 0, and the
// number of `runs` to combine with the `coefficients`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_tensor_cells(const Rcpp::List& slots, const Rcpp::List& index,
                                     const Rcpp::List& reading, const Rcpp::List& control) {
  namespace bind = qb::bind;
  qb::tensor::Slots all{{}, 0};
  std::vector<qb::Index> sizes;
  for (R_xlen_t k = 0; k < slots.size(); ++k) {
    const qb::MatrixView mode = bind::view(VECTOR_ELT(slots, k), "slots");
    bind::require(k == 0 || mode.rows == all.width, "slots");
    all.width = mode.rows;
    all.modes.push_back(mode.data);
    sizes.push_back(mode.cols);
  }
  const qb::tensor::Places cells = bind::tensor_places(index, sizes);
  const qb::Index run = Rf_xlength(bind::element(reading, "coefficients"));
  const qb::Vector coefficients = bind::column_vector(reading, "coefficients", run);
  const qb::Index first = bind::whole(reading, "first", 0);
  const qb::Index runs = bind::whole(reading, "runs", 1);
  bind::require(first + runs * run <= all.width, "slots");
  Rcpp::NumericMatrix out = bind::zeros(cells.count, runs);
  if (run == 0) return out;
  qb::tensor::combine_slots(all, cells, {first, first + runs * run}, coefficients, out.begin(),
                            bind::runtime(control));
  return out;
}
