#include "models/ordered/design.h"

namespace qb::ordered {
namespace {

// Each batch sums into a point of its own, so they are few.
constexpr Index kMostBatches = 8;
constexpr Index kCellsInBatch = 8000;

bool moves(const Table& table) { return table.rows() > 0 && table.cols() > 0; }

// Adds to each cell the product of its line's row of a table with one vector.
struct AddProducts {
  template <Index W>
  QB_INLINE static void run(const Table* table, const std::int32_t* lines, Range cells,
                            const double* vector, double* out) {
    using Lanes = Simd<W>;
    for (Index c = cells.begin; c < cells.end; ++c) {
      const double* row = table->row(lines[c]);
      typename Lanes::Vec total{};
      for (Index r = 0; r < table->stride(); r += W)
        total += *Lanes::at(row + r) * *Lanes::at(vector + r);
      out[c] += Lanes::sum(&total);
    }
  }
};

// Adds each cell's amount times a row to another. A step of 0 keeps to one row.
struct AddRows {
  struct Rows {
    const double* from;
    Index from_step;
    double* to;
    Index to_step;
  };

  template <Index W>
  QB_INLINE static void run(Rows rows, const std::int32_t* lines, Range cells,
                            const double* amounts) {
    using Lanes = Simd<W>;
    const Index width = rows.from_step + rows.to_step;
    for (Index c = cells.begin; c < cells.end; ++c) {
      const double* from = rows.from + lines[c] * rows.from_step;
      double* to = rows.to + lines[c] * rows.to_step;
      const double amount = amounts[c];
      for (Index r = 0; r < width; r += W) *Lanes::at(to + r) += amount * *Lanes::at(from + r);
    }
  }
};

// The product of a cell's factors in the modes other than `along` and `skipped`, in a table's row.
void other_factors(const Design& design, const std::vector<Block>& blocks, Index cell,
                   Index skipped, Eigen::Map<Vector> out) {
  out.setOnes();
  for (Index k = 0; k < design.modes(); ++k) {
    if (k == design.along || k == skipped) continue;
    out.array() *= row_of(blocks[k].mean, design.lines[k][cell]).array();
  }
}

}  // namespace

void Design::find_runs(const Sheets& sheets) {
  const Index share = size() / std::clamp<Index>(size() / kCellsInBatch, 1, kMostBatches);
  Index first = 0;
  for (Index c = 0; c < size(); ++c) {
    bool is_new = c == 0;
    for (Index k = 0; k < modes() && !is_new; ++k)
      is_new = k != along && lines[k][c] != lines[k][c - 1];
    if (!is_new) continue;
    const auto count = static_cast<Index>(runs.size());
    if (c >= share * static_cast<Index>(batches.size() + 1) &&
        sheets[c].sheet != sheets[c - 1].sheet) {
      batches.push_back({std::exchange(first, count), count});
    }
    runs.push_back(c);
  }
  batches.push_back({first, static_cast<Index>(runs.size())});
  runs.push_back(size());
}

void Design::apply(const std::vector<Block>& blocks, const Point& change, Range batch, double* out,
                   Isa isa) const {
  Table work(2, blocks[0].columns());
  const Table& own_offsets = change[modes() + along];
  for (Index run = batch.begin; run < batch.end; ++run) {
    const Range range = cells({run, run + 1});
    double level = 0;
    bool others_move = false;
    row_of(work, 1).setZero();
    for (Index k = 0; k < modes(); ++k) {
      if (k == along) continue;
      if (moves(change[modes() + k])) level += change[modes() + k](lines[k][range.begin], 0);
      if (!moves(change[k])) continue;
      other_factors(*this, blocks, range.begin, k, row_of(work, 0));
      row_of(work, 1) += row_of(work, 0).cwiseProduct(row_of(change[k], lines[k][range.begin]));
      others_move = true;
    }
    for (Index c = range.begin; c < range.end; ++c) {
      out[c] = level + (moves(own_offsets) ? own_offsets(lines[along][c], 0) : 0);
    }
    if (others_move)
      dispatch<AddProducts>(isa, &blocks[along].mean, lines[along], range, work.row(1), out);
    if (!moves(change[along])) continue;
    other_factors(*this, blocks, range.begin, along, row_of(work, 0));
    dispatch<AddProducts>(isa, &change[along], lines[along], range, work.row(0), out);
  }
  for (Index j = 0; j < covariates.cols && moves(change.back()); ++j) {
    const double slope = change.back()(0, j);
    for (Index c = runs[batch.begin]; c < runs[batch.end]; ++c) out[c] += slope * covariates(c, j);
  }
}

void Design::add_transposed(const std::vector<Block>& blocks, const double* amounts, Range batch,
                            Point& out, Isa isa) const {
  Table work(2, blocks[0].columns());
  bool others_move = false;
  for (Index k = 0; k < modes(); ++k) others_move |= k != along && moves(out[k]);
  for (Index run = batch.begin; run < batch.end; ++run) {
    const Range range = cells({run, run + 1});
    double total = 0;
    for (Index c = range.begin; c < range.end; ++c) {
      total += amounts[c];
      if (moves(out[modes() + along])) out[modes() + along](lines[along][c], 0) += amounts[c];
    }
    if (moves(out[along])) {
      other_factors(*this, blocks, range.begin, along, row_of(work, 0));
      const AddRows::Rows rows{work.row(0), 0, out[along].row(0), work.stride()};
      dispatch<AddRows>(isa, rows, lines[along], range, amounts);
    }
    if (others_move) {
      row_of(work, 1).setZero();
      const AddRows::Rows rows{blocks[along].mean.row(0), work.stride(), work.row(1), 0};
      dispatch<AddRows>(isa, rows, lines[along], range, amounts);
    }
    for (Index k = 0; k < modes(); ++k) {
      if (k == along) continue;
      if (moves(out[modes() + k])) out[modes() + k](lines[k][range.begin], 0) += total;
      if (!moves(out[k])) continue;
      other_factors(*this, blocks, range.begin, k, row_of(work, 0));
      row_of(out[k], lines[k][range.begin]) += row_of(work, 0).cwiseProduct(row_of(work, 1));
    }
  }
  for (Index j = 0; j < covariates.cols && moves(out.back()); ++j) {
    double total = 0;
    for (Index c = runs[batch.begin]; c < runs[batch.end]; ++c)
      total += amounts[c] * covariates(c, j);
    out.back()(0, j) += total;
  }
}

}  // namespace qb::ordered
