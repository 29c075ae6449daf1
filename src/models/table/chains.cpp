#include "models/table/chains.h"

#include <optional>

namespace qb::table {
namespace {

// A task draws columns for about so many cells, after which the fit can be interrupted.
constexpr Index kCellsInTask = 300000;

class TableChain {
 public:
  TableChain(const Plan& plan, const Filling& start, const ChainOptions& options, Index chain,
             double* codes, Isa isa)
      : plan_(plan),
        filling_(start),
        starts_(plan.hole_starts()),
        key_{options.seed, static_cast<std::uint64_t>(chain), 0},
        codes_(codes + chain * starts_.back()),
        isa_(isa) {
    Stream stream(key_, 0);
    if (options.precision.size() > 0) filling_.scatter(options.precision, stream, isa);
    for (Index j = 0; j < plan.codes.cols; ++j) {
      if (plan.columns[j].holes() > 0 && !std::isnan(codes_[starts_[j]])) {
        filling_.set(j, codes_ + starts_[j]);
      }
    }
  }

  void redraw(Index sweep, Index j, double* watched) {
    const Column& column = plan_.columns[j];
    if (column.holes() == 0 || column.method == Method::none) return;
    key_.sweep = sweep + 1;
    Stream stream(key_, j);
    watched[2] = Equation(plan_, filling_, j, isa_).draw(stream, codes_ + starts_[j]);
    filling_.set(j, codes_ + starts_[j]);
    for (Index h = 0; h < column.holes(); ++h) {
      const double term = filling_.terms()(column.rows[column.donors + h], column.terms.begin);
      watched[0] += term / static_cast<double>(column.holes());
      watched[1] += term * term / static_cast<double>(column.holes());
    }
    watched[1] = std::sqrt(watched[1]);
  }

 private:
  const Plan& plan_;
  Filling filling_;
  std::vector<Index> starts_;
  SweepKey key_;
  double* codes_;
  Isa isa_;
};

}  // namespace

void draw_tables(const Plan& plan, const Filling& start, const ChainOptions& options, double* codes,
                 double* trace, const Runtime& runtime) {
  const Index width = plan.codes.cols;
  const Index steps = options.sweeps.size() * width;
  const Index stride = kCellsInTask / plan.codes.rows + 1;
  // Chains that end within one task are never in memory together.
  const Index at_once = stride >= steps ? options.chains : options.at_once;
  for (Index first = 0; first < options.chains; first += at_once) {
    std::vector<std::optional<TableChain>> chains(std::min(at_once, options.chains - first));
    for (Index begin = 0; begin < steps; begin += stride) {
      runtime.run(static_cast<Index>(chains.size()), [&](Index k) {
        if (begin == 0) chains[k].emplace(plan, start, options, first + k, codes, runtime.isa());
        for (Index step = begin; step < std::min(begin + stride, steps); ++step) {
          chains[k]->redraw(options.sweeps.begin + step / width, step % width,
                            trace + ((first + k) * steps + step) * kWatched);
        }
        if (begin + stride >= steps) chains[k].reset();
      });
    }
  }
}

void guess_holes(const Plan& plan, const Filling& filling, Index trees, std::uint64_t seed,
                 const std::vector<double*>& out, const Runtime& runtime) {
  runtime.run(plan.codes.cols, [&](Index j) {
    if (plan.columns[j].holes() == 0 || plan.columns[j].method == Method::none) return;
    Equation equation(plan, filling, j, runtime.isa());
    for (Index tree = 0; tree < trees; ++tree) {
      Stream stream({seed, static_cast<std::uint64_t>(tree), 0}, j);
      equation.guess(stream, 1 / static_cast<double>(trees), out[j]);
    }
  });
}

}  // namespace qb::table
