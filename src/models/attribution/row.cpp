#include "models/attribution/row.h"

#include <array>

#include "math/elementary.h"
#include "math/special.h"

namespace qb::attribution {
namespace {

// A count where no component has any mass is improbable, but not impossible.
constexpr double kLeastMean = 1e-9;

struct ProposedFit {
  struct Job {
    const double* values;
    const double* seen;
    const double* means;
    std::array<const double*, 2> known;
    std::array<double, 2> changes;
    double size;
    Index count;
  };

  template <Index W>
  QB_INLINE static double run(const Job* job, double* proposed) {
    using Lanes = Simd<W>;
    using Vec = typename Lanes::Vec;
    const Vec least = Vec{} + kLeastMean;
    Vec total{};
    for (Index j = 0; j < job->count; j += W) {
      const Vec sum = *Lanes::at(job->means + j) + job->changes[0] * *Lanes::at(job->known[0] + j) +
                      job->changes[1] * *Lanes::at(job->known[1] + j);
      *Lanes::at(proposed + j) = sum;
      const Vec value = *Lanes::at(job->values + j);
      Vec logs = sum > least ? sum : least;
      Vec cost = logs;
      if (std::isfinite(job->size)) {
        cost = 1.0 + logs / job->size;
        Elementary<W>::log(&cost);
        cost *= value + job->size;
      }
      Elementary<W>::log(&logs);
      total += value * logs - *Lanes::at(job->seen + j) * cost;
    }
    return Lanes::sum(&total);
  }
};

// From 0.02 to 1, so that some steps suit any number of counts.
double any_step(Stream& stream) {
  const double size = std::exp(-4 * stream.uniform());
  return size * stream.normal();
}

// Of a split: all to one with a quarter each, or else by the arcsine law. For two amounts above 0
// it is over the Jacobian, their total.
double log_split_density(double a, double b) {
  return a == 0 || b == 0 ? -std::log(4.0) : -std::log(2 * kPi * std::sqrt(a * b));
}

}  // namespace

double Prior::log_density(Index k, double amount) const {
  if (amount == 0) return 0;
  const double z = (std::log(amount) - means[k]) / sds[k];
  return log_odds[k] - z * z / 2 - std::log(amount * sds[k] * std::sqrt(2 * kPi));
}

Row::Row(const Counts& counts, Index row, double* amounts, Isa isa)
    : counts_(counts), row_(row), amounts_(amounts), isa_(isa), means_(2, counts.values.cols()) {
  list_present();
  for (const Index k : present_) row_of(means_, 0) += amounts_[k] * row_of(counts_.known, k);
}

void Row::list_present() {
  present_.clear();
  for (Index k = 0; k < counts_.known.rows(); ++k) {
    if (amounts_[k] > 0) present_.push_back(k);
  }
}

double Row::with_changes(Amount a, Amount b, double size) {
  const ProposedFit::Job job{counts_.values.row(row_),
                             counts_.seen.row(row_),
                             means_.row(0),
                             {counts_.known.row(a.component), counts_.known.row(b.component)},
                             {a.value, b.value},
                             size,
                             means_.stride()};
  return dispatch<ProposedFit>(isa_, &job, means_.row(1));
}

void Row::propose(Amount a, Amount b, double log_ratio, Stream& stream) {
  for (const Amount& each : {a, b}) {
    log_ratio += prior_->log_density(each.component, each.value) -
                 prior_->log_density(each.component, amounts_[each.component]);
  }
  const double fit = with_changes({a.component, a.value - amounts_[a.component]},
                                  {b.component, b.value - amounts_[b.component]}, noise_.size);
  if (!(std::log(stream.uniform()) < log_ratio + noise_.alpha * (fit - fit_))) return;
  amounts_[b.component] = b.value;
  amounts_[a.component] = a.value;
  fit_ = fit;
  row_of(means_, 0) = row_of(means_, 1);
  list_present();
}

Index Row::any_present(Stream& stream) const {
  return present_[stream.below(static_cast<Index>(present_.size()))];
}

// Deals the total of a present component and any other anew. A pair is picked in proportion to its
// share of the present ones.
void Row::split(Stream& stream) {
  const Index a = any_present(stream);
  const Index b = (a + 1 + stream.below(counts_.known.rows() - 1)) % counts_.known.rows();
  const double total = amounts_[a] + amounts_[b];
  const double turn = std::clamp(2 * stream.uniform() - 0.5, 0.0, 1.0);
  const double to_b = turn == 1 ? total : total * std::pow(std::sin(turn * kPi / 2), 2);
  if (to_b == amounts_[b]) return;
  const double before = amounts_[b] > 0 ? 2 : 1;
  const double after = to_b > 0 && to_b < total ? 2 : 1;
  const auto count = static_cast<double>(present_.size());
  const double picks = after / (count - before + after) / (before / count);
  propose({a, total - to_b}, {b, to_b},
          std::log(picks) + log_split_density(amounts_[a], amounts_[b]) -
              log_split_density(total - to_b, to_b),
          stream);
}

// The second amount is no change.
void Row::walk(Index k, Stream& stream) {
  const double step = any_step(stream);
  propose({k, amounts_[k] * std::exp(step)}, {k, amounts_[k]}, step, stream);
}

// A step in the log ratio of two amounts, which keeps their total.
void Row::trade(Index k, Stream& stream) {
  const Index other = any_present(stream);
  if (other == k) return;
  const double ratio = amounts_[k] / amounts_[other] * std::exp(2 * any_step(stream));
  const double rest = (amounts_[k] + amounts_[other]) / (1 + ratio);
  propose({k, ratio * rest}, {other, rest},
          std::log(ratio * rest * rest / (amounts_[k] * amounts_[other])), stream);
}

void Row::sweep(const Prior& prior, Noise noise, Stream& stream) {
  prior_ = &prior;
  noise_ = noise;
  fit_ = log_likelihood(noise.size);
  for (Index move = 1; move < counts_.known.rows(); ++move) split(stream);
  for (Index k = 0; k < counts_.known.rows(); ++k) {
    if (amounts_[k] == 0) continue;
    walk(k, stream);
    trade(k, stream);
  }
}

}  // namespace qb::attribution
