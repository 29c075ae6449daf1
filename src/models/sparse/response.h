// One chain's response, with what is drawn given a model: the noise, the coefficients, their prior
// variance (the slab) and, for two classes, the probit's latent values.
#pragma once

#include "models/sparse/problem.h"

namespace qb::sparse {

struct Coefficients {
  Vector mean;  // given the model
  Vector drawn;
  double intercept = 0;
  double sigma = 1;
};

// A model's log evidence is `slope` times its penalised sum of squares, or times the log of that.
struct Evidence {
  double slope;
  bool logarithmic;

  double operator()(double left) const { return slope * (logarithmic ? std::log(left) : left); }
};

class Response {
 public:
  explicit Response(const Problem& problem);

  // One row.
  const Table& centred() const { return centred_; }
  double total() const { return total_; }
  double slab() const { return slab_; }
  double ridge() const { return 1 / (problem_.alpha * slab_); }
  Evidence evidence() const;

  // From the products of the model's columns with each other, and with centred(). Moves the slab.
  Coefficients draw(Matrix gram, const Vector& cross, Stream& stream);

  void draw_latents(const Vector& predictor, Stream& stream);

 private:
  void set(const Vector& values);

  const Problem& problem_;
  Table centred_;
  double centre_ = 0;
  double total_ = 0;
  double slab_ = 0.25;
};

}  // namespace qb::sparse
