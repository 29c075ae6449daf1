// The conditional of each entry of one side given all else: a truncated normal.
#pragma once

#include "data/grid.h"
#include "models/nmf/side.h"

namespace qb::nmf {

// What the data and the other side say about each row of a side.
struct Statistics {
  Table linear;  // y v
  Matrix gram;   // E v'v over every column
  Table lost;    // the packed part of `gram` that the row's holes take away; empty without holes
};

void accumulate(const Grid& grid, int axis, const Side& other, double noise_precision,
                Statistics& out, const Runtime& runtime);

struct Update {
  Take take;
  double weight;  // the temperature times the noise precision
  const EntryLaw* law;
  std::vector<Penalty> penalties;
  Index first;          // components before this one are known
  std::uint64_t block;  // of random streams

  // If entries may be 0: the log of the prior's density just above 0 over its chance of 0.
  std::vector<double> log_odds;
};

void update(Side& side, const Statistics& statistics, const Update& how, const Runtime& runtime);

// The expected squared error, less the sum of squared observations.
double squared_error(const Side& side, const Statistics& statistics, const Runtime& runtime);

}  // namespace qb::nmf
