// How likely each of a mixture's components is to have made a point of its frame.
#pragma once

#include "models/stream/conjugate.h"

namespace qb::stream {

class Classifier {
 public:
  explicit Classifier(const std::vector<Component>& components);

  Index count() const { return static_cast<Index>(parts_.size()); }
  Index work_per_point() const { return count() * (40 + packed_size(parts_[0].centre.size())); }

  // Each component's size times its density, as a logarithm, at the values that are not `holes`.
  void weigh(const Vector& point, const std::vector<Index>& holes, Vector& log_weights) const;

  // Draws the point's component, and then its values in the holes.
  Index draw(Vector& point, const std::vector<Index>& holes, Stream& stream) const;

  // The component's log weight where the squared length of what whiten() gives is `distance`.
  double log_weight(Index component, double distance) const;

  // To coordinates in which the component is round.
  void whiten(Index component, const Vector& point, Vector& whitened) const;
  const Matrix& root(Index component) const { return parts_[component].root; }

 private:
  struct Part {
    double log_height;
    double freedom;
    Vector centre;
    Matrix root;  // upper triangular; its square is the inverse of the freedom times the scale
  };

  // What the seen values say: their log weight, and a t law of the others.
  struct Conditional {
    double log_weight;
    double freedom;
    Vector centre;
    Matrix root;  // its square is the freedom times the scale
  };

  Conditional conditional(Index component, Vector point, const std::vector<Index>& holes) const;

  std::vector<Part> parts_;
};

// The places of a point's NaNs.
std::vector<Index> holes_of(const Vector& point);

}  // namespace qb::stream
