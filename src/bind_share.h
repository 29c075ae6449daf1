// Shares of a sum travel between processes as bytes, which R sends without converting each number.
#pragma once

#include "bind.h"

namespace qb::bind {

template <class Number>
Rcpp::RawVector pack(const Share& share) {
  Rcpp::RawVector bytes(Rcpp::no_init(share.count * Index{sizeof(Number)}));
  std::transform(share.values, share.values + share.count, reinterpret_cast<Number*>(bytes.begin()),
                 [](double value) { return static_cast<Number>(value); });
  return bytes;
}

template <class Number>
void unpack(const Rcpp::RawVector& bytes, const Share& share) {
  if (bytes.size() != share.count * Index{sizeof(Number)})
    Rcpp::stop("the workers are out of step");
  std::copy_n(reinterpret_cast<const Number*>(bytes.begin()), share.count, share.values);
}

template <class Number>
Rcpp::RawVector add_shares(const Rcpp::List& shares) {
  Rcpp::RawVector total = shares[0];
  auto* sums = reinterpret_cast<Number*>(total.begin());
  const Index count = total.size() / Index{sizeof(Number)};
  for (R_xlen_t k = 1; k < shares.size(); ++k) {
    const Rcpp::RawVector share = shares[k];
    if (share.size() != total.size()) Rcpp::stop("the workers are out of step");
    const auto* values = reinterpret_cast<const Number*>(share.begin());
    for (Index i = 0; i < count; ++i) sums[i] += values[i];
  }
  return total;
}

}  // namespace qb::bind
