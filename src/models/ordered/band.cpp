#include "models/ordered/band.h"

namespace qb::ordered {

void Band::add_outer(std::vector<Entry>& entries, double weight) {
  const Index first = entries[0].place;
  Index last = first;
  for (const Entry& entry : entries) last = std::max(last, entry.place);
  last = std::min(last, first + width() / 2);
  for (Entry& entry : entries) entry.place = std::clamp(entry.place, last - width(), last);
  for (const Entry& a : entries) {
    for (const Entry& b : entries) {
      if (a.place >= b.place) lower_(a.place - b.place, b.place) += weight * a.value * b.value;
    }
  }
}

Band Band::times_plus(double factor, const Band& other) const {
  Band sum = other;
  sum.lower_ += factor * lower_;
  return sum;
}

double Band::inner(const Band& other) const {
  return 2 * lower_.cwiseProduct(other.lower_).sum() - lower_.row(0).dot(other.lower_.row(0));
}

void Band::multiply_add(const double* x, double factor, double* out, Index step) const {
  for (Index j = 0; j < size(); ++j) {
    const double* column = lower_.col(j).data();
    const double own = factor * x[j * step];
    double total = column[0] * x[j * step];
    for (Index k = 1; k <= reach(j); ++k) {
      total += column[k] * x[(j + k) * step];
      out[(j + k) * step] += column[k] * own;
    }
    out[j * step] += factor * total;
  }
}

void Band::factorise() {
  const Vector floors = 1e-13 * lower_.row(0).transpose();
  for (Index j = 0; j < size(); ++j) {
    const double pivot = lower_(0, j) = std::max(lower_(0, j), floors[j]);
    for (Index k = 1; k <= reach(j); ++k) {
      const Index rest = reach(j) - k + 1;
      lower_.col(j + k).head(rest) -= lower_(k, j) / pivot * lower_.col(j).segment(k, rest);
    }
    lower_.col(j).tail(width()) /= pivot;
  }
}

void Band::solve(double* x) const {
  for (Index j = 0; j < size(); ++j) {
    for (Index k = 1; k <= reach(j); ++k) x[j + k] -= lower_(k, j) * x[j];
    x[j] /= lower_(0, j);
  }
  solve_upper(x);
}

void Band::solve_upper(double* x) const {
  for (Index j = size() - 1; j >= 0; --j)
    x[j] -= dot(lower_.col(j).data() + 1, x + j + 1, reach(j));
}

void Band::colour(double* x) const {
  for (Index j = 0; j < size(); ++j) x[j] /= std::sqrt(lower_(0, j));
  solve_upper(x);
}

// By Takahashi's recurrence.
Band Band::inverse() const {
  Band out(size(), width());
  for (Index j = size() - 1; j >= 0; --j) {
    const Index count = reach(j);
    auto column = out.lower_.col(j);
    for (Index k = 1; k <= count; ++k) {
      const auto below = out.lower_.col(j + k).segment(1, count - k);
      column[k] -=
          out.lower_(0, j + k) * lower_(k, j) + below.dot(lower_.col(j).segment(k + 1, count - k));
      column.segment(k + 1, count - k) -= lower_(k, j) * below;
    }
    column[0] = 1 / lower_(0, j) - column.segment(1, count).dot(lower_.col(j).segment(1, count));
  }
  return out;
}

}  // namespace qb::ordered
