// What the two engines of NMF share in ending a variational fit.
#pragma once

#include <array>
#include <memory>

#include "bind.h"
#include "models/cone/cone.h"

namespace qb::bind {

class ConeStage {
 public:
  // A model that has a `cone` is to be tightened, and gives its sample there.
  ConeStage(const Rcpp::List& spec, const std::array<Index, 2>& lines) {
    if (!has(spec, "cone")) return;
    const Rcpp::List cone = sublist(spec, "cone");
    most_rank_ = whole(cone, "most_rank", 0);
    for (const int axis : {0, 1}) {
      const Rcpp::List side = sublist(cone, axis == 0 ? "rows" : "cols");
      sample_.counts[axis] = whole(side, "count", 1);
      const std::int32_t* places =
          indices(element(side, "places"), "places", lines[axis], 0, sample_.counts[axis]);
      sample_.places[axis].assign(places, places + lines[axis]);
    }
  }

  // It calls the `tighten()` of the model's own namespace, and never R.
  template <class Model>
  void run(Model& model) {
    if (std::exchange(done_, true) || model.rank() < 2 || model.rank() == model.known()) return;
    if (model.rank() <= most_rank_) found_ = tighten(model, sample_);
  }

  Rcpp::RObject described() const {
    if (!found_) return R_NilValue;
    return Rcpp::List::create(Rcpp::Named("covariances") = to_r(view_of(found_->covariances)),
                              Rcpp::Named("other") = to_r(view_of(found_->other)));
  }

 private:
  Index most_rank_ = 0;
  bool done_ = false;
  cone::Sample sample_;
  std::unique_ptr<cone::Cone> found_;
};

// A table for each side, with a column for each line.
inline Rcpp::List both_sides(const std::array<Table, 2>& tables) {
  return Rcpp::List::create(Rcpp::Named("rows") = to_r(tables[0].view().transposed()),
                            Rcpp::Named("cols") = to_r(tables[1].view().transposed()));
}

}  // namespace qb::bind
