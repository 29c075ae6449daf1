// A matrix fit that R advances a few sweeps at a time. In between, R shows progress, writes
// checkpoints and, on a cluster, passes sums between the workers.
#pragma once

#include <memory>

#include "bind.h"

namespace qb::bind {

struct Draws {
  Rcpp::List arrays;  // zeros at first; the chains fill them
  ChainMaker make_chain;
};

// What is particular to a model.
class Fitter {
 public:
  virtual ~Fitter() = default;

  // It never calls R. A fit that is `resumed` takes its state from a checkpoint, and needs no
  // start.
  virtual Optimisable& build(const Runtime& runtime, bool resumed) = 0;

  virtual void set_alpha(double alpha) = 0;

  // After the last sweep of a fit whose rows are dealt: the sums that its description needs, since
  // describe_optimum() cannot merge. It never calls R.
  virtual void finish_sums() {}

  virtual Rcpp::List describe_optimum() = 0;

  // For chains that start from the optimum.
  virtual Draws prepare_draws(const Rcpp::List& plan, const SampleOptions& options) = 0;
};

// An external pointer. `inputs` are the R objects whose memory the fitter borrows.
SEXP new_job(std::unique_ptr<Fitter> fitter, const Rcpp::List& inputs, const Rcpp::List& control);

}  // namespace qb::bind
