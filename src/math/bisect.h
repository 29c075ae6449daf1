#pragma once

namespace qb {

// The last point on the way from `inside` to `outside` at which `holds` does.
template <class Predicate>
double bisect(double inside, double outside, int steps, const Predicate& holds) {
  if (holds(outside)) return outside;
  for (int step = 0; step < steps; ++step) {
    const double middle = (inside + outside) / 2;
    (holds(middle) ? inside : outside) = middle;
  }
  return inside;
}

}  // namespace qb
