// What the donors in a tree's leaf say of its holes.
#pragma once

#include "models/table/mixed_model.h"
#include "models/table/tree.h"

namespace qb::table {

// A tree's draws, before the numbers among them are moved.
struct Drawn {
  explicit Drawn(const Column& column)
      : codes(column.holes()), errors(column.rows.size()), spreads(column.rows.size()) {}

  Vector codes;    // for each hole
  Vector errors;   // a donor's, from a leaf without it; and for a hole, how far to move its code
  Vector spreads;  // of the errors in each row's leaf
};

// Where a hole's code goes if it is moved by `shift`.
double moved(const Column& column, double code, double shift, Stream& stream);

class Leaves {
 public:
  Leaves(const Column& column, const double* codes, const std::vector<Prediction>& predictions)
      : column_(column), codes_(codes), predictions_(predictions) {}

  // A donor near the hole in the predictions gives its value. A number is to move along the leaf's
  // line, for the distance that is left.
  void draw(const Node& leaf, Stream& stream, Drawn& out);

  // Adds `share` of a number's mean, or of the chance of each label, a hole's labels side by side.
  void guess(const Node& leaf, double share, double* out) const;

 private:
  // The donors' weighted regression on the prediction.
  struct Line {
    double prediction;
    double code;
    double slope;
    double weight;
  };

  double code(const Case& donor) const { return codes_[column_.rows[donor.place]]; }
  double predicted(const Case& each) const { return predictions_[0].values[each.place]; }
  Line line(const Cases& donors) const;
  bool recurs(const Case& donor, const Cases& donors) const;
  const Case& near_donor(const Cases& donors, const Case& hole, Stream& stream);

  const Column& column_;
  const double* codes_;  // for each row of the table
  const std::vector<Prediction>& predictions_;
  std::vector<std::pair<double, const Case*>> distances_;
};

}  // namespace qb::table
