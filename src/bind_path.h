// A path of temperatures, each fit starting from the one before.
#pragma once

#include "bind.h"

namespace qb::bind {

// Returns `describe()`. While the model's optional `next_alpha(description)` gives a number, it
// first calls `refit` with that.
template <class Describe, class Refit>
Rcpp::List follow_path(const Rcpp::List& model, const Describe& describe, const Refit& refit) {
  Rcpp::List description = describe();
  while (model.containsElementNamed("next_alpha")) {
    const Rcpp::RObject alpha = field<Rcpp::Function>(model, "next_alpha")(description);
    if (alpha.isNULL()) break;
    refit(Rcpp::as<double>(alpha));
    description = describe();
  }
  return description;
}

}  // namespace qb::bind
