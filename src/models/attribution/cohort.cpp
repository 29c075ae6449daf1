#include "models/attribution/cohort.h"

#include <map>

#include "math/slice.h"

namespace qb::attribution {
namespace {

// A component's mean log amount is normal with a variance of 1, about this share of a typical row.
// A far smaller amount would be present in name only.
constexpr double kUsualShare = 0.15;

// Its variance is inverse gamma.
constexpr double kSpreadShape = 2;
constexpr double kSpreadRate = 1;

// Its chance is beta, with Jeffreys' shapes unless a row would then expect over twice so many.
constexpr double kFewComponents = 4;

constexpr int kSweepsForSize = 10;

class Cohort {
 public:
  Cohort(const Counts& counts, Table amounts, const Options& options)
      : counts_(counts), amounts_(std::move(amounts)), noise_(options.noise) {
    for (Index i = 0; i < amounts_.rows(); ++i) {
      centre_ += std::log(kUsualShare * row_of(amounts_, i).sum()) / rows();
      for (Index j = 0; j < counts.values.cols(); ++j) {
        if (counts.values(i, j) > 0) ++frequencies_[counts.values(i, j)];
      }
    }
    const Vector ones = Vector::Ones(amounts_.cols());
    prior_ = options.prior.value_or(Prior{0 * ones, centre_ * ones, ones});
  }

  const Table& amounts() const { return amounts_; }
  const Prior& prior() const { return prior_; }
  double size() const { return noise_.size; }

  void draw_rows(std::uint64_t sweep, const Runtime& runtime) {
    runtime.for_each(blocks(), [&](Range range) {
      for (Index i = range.begin; i < range.end; ++i) {
        Stream stream({1, 0, sweep}, 0, i);
        Row(counts_, i, amounts_.row(i), runtime.isa()).sweep(prior_, noise_, stream);
      }
    });
  }

  void draw_prior(Index k, Stream& stream) {
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (Index i = 0; i < amounts_.rows(); ++i) {
      if (amounts_(i, k) == 0) continue;
      const double gap = std::log(amounts_(i, k)) - prior_.means[k];
      ++count;
      sum += std::log(amounts_(i, k));
      squares += gap * gap;
    }
    const double shape = std::min(0.5, kFewComponents / static_cast<double>(amounts_.cols()));
    prior_.log_odds[k] = std::log(stream.gamma(shape + count) + 1e-300);
    prior_.log_odds[k] -= std::log(stream.gamma(0.5 + rows() - count));
    const double variance = (kSpreadRate + squares / 2) / stream.gamma(kSpreadShape + count / 2);
    const double precision = 1 + count / variance;
    prior_.means[k] =
        (centre_ + sum / variance) / precision + stream.normal() / std::sqrt(precision);
    prior_.sds[k] = std::sqrt(variance);
  }

  // Its logarithm is normal, as in a regression.
  void draw_size(Stream& stream, const Runtime& runtime) {
    const auto log_density = [&](double log_size) {
      const double size = std::exp(log_size);
      double total = runtime.sum(blocks(), 0.0, [&](Range range) {
        double part = 0;
        for (Index i = range.begin; i < range.end; ++i) {
          part += Row(counts_, i, amounts_.row(i), runtime.isa()).log_likelihood(size);
        }
        return part;
      });
      for (const auto& [value, times] : frequencies_) {
        total += times * (std::lgamma(value + size) - std::lgamma(size) - value * log_size);
      }
      return noise_.alpha * total - std::pow((log_size - 1) / 3, 2) / 2;
    };
    noise_.size = std::exp(slice_sample(log_density, std::log(noise_.size), 0.3, stream));
  }

 private:
  double rows() const { return static_cast<double>(amounts_.rows()); }
  Blocks blocks() const {
    return split_evenly(amounts_.rows(), 40 * amounts_.cols() * counts_.values.cols());
  }

  const Counts& counts_;
  Table amounts_;
  Noise noise_;
  Prior prior_;
  double centre_ = 0;
  std::map<double, double> frequencies_;  // of the counts above 0
};

}  // namespace

Summary attribute(const Counts& counts, Table amounts, const Options& options,
                  const Runtime& runtime) {
  const Table none(amounts.rows(), amounts.cols());
  const Vector zeros = Vector::Zero(amounts.cols());
  Summary out{none, none, none, {zeros, zeros, zeros}, 0};
  Vector chances = zeros;
  Cohort cohort(counts, std::move(amounts), options);
  const double share = 1.0 / options.kept;
  for (int sweep = 0; sweep < options.warmup + options.kept; ++sweep) {
    Stream stream({1, 0, static_cast<std::uint64_t>(sweep)}, 1);
    cohort.draw_rows(sweep, runtime);
    // Until then every component stays open to every row.
    const bool learns = !options.prior && sweep >= options.warmup / 5;
    for (Index k = 0; k < zeros.size() && learns; ++k) cohort.draw_prior(k, stream);
    if (options.learns_size && sweep % kSweepsForSize == 0) cohort.draw_size(stream, runtime);
    if (sweep < options.warmup) continue;
    for (Index i = 0; i < none.rows(); ++i) {
      const auto own = row_of(cohort.amounts(), i).array();
      row_of(out.present, i).array() += share * (own > 0).cast<double>();
      row_of(out.amounts, i).array() += share * own;
      row_of(out.squares, i).array() += share * own.square();
    }
    const Prior& prior = cohort.prior();
    chances.array() += share / (1 + (-prior.log_odds.array()).exp());
    out.prior.means += share * prior.means;
    out.prior.sds += share * (prior.means.cwiseAbs2() + prior.sds.cwiseAbs2());
    out.size += share * cohort.size();
  }
  for (Index k = 0; k < chances.size(); ++k) {
    out.prior.log_odds[k] = std::log(chances[k] / (1 - chances[k]));
    out.prior.sds[k] = std::sqrt(out.prior.sds[k] - std::pow(out.prior.means[k], 2));
  }
  return out;
}

}  // namespace qb::attribution
