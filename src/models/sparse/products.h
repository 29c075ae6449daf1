// The products between a design's columns that no chain changes.
#pragma once

#include "models/sparse/problem.h"

namespace qb::sparse {

class Products {
 public:
  Products(const Problem& problem, const Runtime& runtime);

  // Between a variable's own columns, packed.
  const double* within(Index variable) const { return within_.data() + starts_[variable]; }

  // A row for each of `members`, and in it a product with each of `columns`, whose number is even.
  // A `response` adds a last row. With a runtime it uses the threads.
  Table between(const std::vector<Index>& members, const std::vector<Index>& columns,
                const Table* response, const Runtime* runtime = nullptr) const;

 private:
  Table cross(const Table& vectors, const std::vector<Index>& columns,
              const Runtime* runtime) const;
  void fill_gram(const Runtime& runtime);

  const Problem& problem_;
  std::vector<Index> starts_;
  std::vector<double> within_;
  Table gram_;  // of every column, and in its last row the response; empty if they are too many
};

}  // namespace qb::sparse
