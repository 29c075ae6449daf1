#include "models/intensity/pass.h"

#include "models/intensity/full_lines.h"

namespace qb::intensity {
namespace {

// Lines are taken together until they have this many cells, whose rows then stay in the first
// cache.
constexpr Index kRunCells = 256;

template <Index W>
QB_INLINE void narrow(const double* values, Index count, float* out) {
  using HalfFloats = typename VectorTypes<W>::HalfFloats;
  for (Index k = 0; k < count; k += W) {
    *reinterpret_cast<HalfFloats*>(out + k) =
        __builtin_convertvector(*Simd<W>::at(values + k), HalfFloats);
  }
}

struct Narrow {
  template <Index W>
  QB_INLINE static void run(const Table& table, Range lines, float* out, Index stride) {
    for (Index i = lines.begin; i < lines.end; ++i) {
      narrow<W>(table.row(i), table.stride(), out + i * stride);
    }
  }
};

// One task's lines. Without `sums` it measures the misfit.
struct Walk {
  SparseView cells;
  Range lines;
  View own;
  View other;
  View summed;
  const Noise* noise;
  Isa isa;
  bool whitened;
  LineSums* sums;

  Line line(Index i) const { return {cells.index + cells.start[i], cells.entries_in(i)}; }
};

template <class Number>
struct WalkLines {
  template <Index W>
  QB_INLINE static Misfit run(const Walk& walk) {
    const std::int64_t* start = walk.cells.start;
    const bool weighted = !walk.noise->is_poisson();
    std::vector<double> room;
    std::vector<float> narrowed;
    Misfit total;
    for (Range run{walk.lines.begin, walk.lines.begin}; run.end < walk.lines.end;) {
      run.begin = run.end++;
      while (run.end < walk.lines.end && start[run.end] - start[run.begin] < kRunCells) ++run.end;
      const Index count = start[run.end] - start[run.begin];
      const Index padded = count + kDotOverrun;
      if (static_cast<Index>(narrowed.size()) < padded) {
        room.assign(3 * padded + 3 * kRunCells, 1);
        narrowed.resize(padded + kRunCells);
      }
      CellRun cells{count, walk.cells.value + start[run.begin], room.data(), &room[padded]};
      // No vector may be read past the end of the data.
      if (start[run.end] + kMaxLanes > start[walk.cells.rows]) {
        cells.values = std::copy_n(cells.values, count, &room[2 * padded]) - count;
      }
      dots<W>(walk, run, *walk.own.geometric, *walk.other.geometric, cells.geometric);
      if (weighted) dots<W>(walk, run, *walk.own.mean, *walk.other.mean, cells.means);
      if (!walk.sums) {
        total += walk.noise->misfit(cells, walk.isa);
        continue;
      }
      walk.noise->weigh(cells, walk.whitened, walk.isa);
      add<W>(walk, run, cells.geometric, narrowed.data(), *walk.summed.geometric, walk.sums->gains);
      if (weighted)
        add<W>(walk, run, cells.means, narrowed.data(), *walk.summed.mean, walk.sums->costs);
    }
    return total;
  }

  template <Index W>
  QB_INLINE static void dots(const Walk& walk, Range run, const Operand& own, const Operand& other,
                             double* out) {
    const Rows<Number> rows = other.rows<Number>();
    for (Index i = run.begin; i < run.end; out += walk.cells.entries_in(i++)) {
      LineKernels<W, Number>::dots(walk.line(i), own.rows<Number>().row(i), rows, out);
    }
  }

  template <Index W>
  QB_INLINE static void add(const Walk& walk, Range run, const double* weights, float* narrowed,
                            const Operand& summed, Table& out) {
    const Number* next = nullptr;
    if constexpr (std::is_same_v<Number, float>) {
      narrow<W>(weights, walk.cells.start[run.end] - walk.cells.start[run.begin], narrowed);
      next = narrowed;
    } else {
      next = weights;
    }
    const Rows<Number> rows = summed.rows<Number>();
    for (Index i = run.begin; i < run.end; next += walk.cells.entries_in(i++)) {
      LineKernels<W, Number>::add_rows(walk.line(i), next, rows, out.stride(),
                                       out.row(i - walk.lines.begin));
    }
  }
};

// The usual pass under Poisson noise, which reads each row of the other side once.
template <class Number>
struct WalkRatios {
  template <Index W>
  QB_INLINE static bool run(const Walk& walk) {
    const Rows<Number> rows = walk.other.geometric->rows<Number>();
    if (rows.stride > LineKernels<W, Number>::kWidestFused) return false;
    for (Index i = walk.lines.begin; i < walk.lines.end; ++i) {
      LineKernels<W, Number>::add_ratios(
          walk.line(i), walk.cells.value + walk.cells.start[i],
          walk.own.geometric->rows<Number>().row(i), rows, static_cast<Number>(Noise::kLeastMean),
          walk.sums->gains.stride(), walk.sums->gains.row(i - walk.lines.begin));
    }
    return true;
  }
};

// The usual pass under other noise, for data with no holes.
template <class Number>
struct WalkFull {
  Columns<Number> geometric;
  Columns<Number> mean;

  template <Index W>
  QB_INLINE static void run(const WalkFull& other, const Walk& walk) {
    for (Index i = walk.lines.begin; i < walk.lines.end; ++i) {
      const Index place = i - walk.lines.begin;
      FullLine<W, Number>::add(
          walk.cells.value + walk.cells.start[i], walk.cells.cols, *walk.noise,
          {walk.own.geometric->rows<Number>().row(i), other.geometric, walk.sums->gains.row(place)},
          {walk.own.mean->rows<Number>().row(i), other.mean, walk.sums->costs.row(place)});
    }
  }
};

// The fastest way to fill the sums of such walks as this.
template <class Number>
std::function<void(const Walk&)> summing(const Walk& like) {
  const bool usual = like.summed.geometric == like.other.geometric;
  if (usual && !like.noise->is_poisson() &&
      like.cells.entries() == like.cells.rows * like.cells.cols) {
    const auto columns = [](const Operand* side) { return Columns<Number>(side->table().view()); };
    return [other = WalkFull<Number>{columns(like.other.geometric), columns(like.other.mean)}](
               const Walk& walk) { dispatch<WalkFull<Number>>(walk.isa, other, walk); };
  }
  return [fused = usual && like.noise->is_poisson()](const Walk& walk) {
    if (!fused || !dispatch<WalkRatios<Number>>(walk.isa, walk)) {
      dispatch<WalkLines<Number>>(walk.isa, walk);
    }
  };
}

Misfit take_walk(const Walk& walk, bool floats) {
  return floats ? dispatch<WalkLines<float>>(walk.isa, walk)
                : dispatch<WalkLines<double>>(walk.isa, walk);
}

}  // namespace

void Operand::reshape(Index lines, Index cols, bool floats) {
  if (lines == table_.rows() && cols == table_.cols()) return;
  table_.reshape(lines, cols);
  float_stride_ = floats ? (cols + kDotOverrun - 1) / kDotOverrun * kDotOverrun : 0;
  floats_.assign(lines * float_stride_, 0.0F);
}

void Operand::publish(Range lines, Isa isa) {
  if (float_stride_ > 0) dispatch<Narrow>(isa, table_, lines, floats_.data(), float_stride_);
}

Pass::Exposure::Exposure(const Data& data, int axis, const Table& table, const Runtime& runtime)
    : totals_(sum_rows(table, {0, table.rows()})) {
  if (data.holes) multiply(data.holes->along(axis).pattern(), table, missing_, runtime);
}

void Pass::Exposure::write(Index line, double* out) const {
  std::copy_n(totals_.data(), totals_.size(), out);
  for (Index k = 0; k < missing_.cols(); ++k) out[k] -= missing_(line, k);
}

Blocks Pass::blocks(int axis) const {
  const Index width = sides_[0].mean->table().stride();
  return split_rows(data_.visited.along(axis), (noise_.is_poisson() ? 2 : 6) * (width + 8),
                    30 * width);
}

double Pass::sum_lines(int axis, const View& summed, bool whitened,
                       const std::function<double(const LineSums&)>& use) const {
  const Index cols = summed.mean->table().cols();
  std::optional<Exposure> exposure;
  if (noise_.is_poisson()) exposure.emplace(data_, axis, summed.mean->table(), runtime_);
  const auto walk = [&](Range lines, LineSums* sums) {
    return Walk{data_.visited.along(axis),
                lines,
                sides_[axis],
                sides_[1 - axis],
                summed,
                &noise_,
                runtime_.isa(),
                whitened,
                sums};
  };
  const auto fill = (data_.floats ? summing<float> : summing<double>)(walk({}, nullptr));
  const auto own_sums = [&](Range lines) {
    LineSums sums{lines, Table(lines.size(), cols), Table(lines.size(), cols)};
    fill(walk(lines, &sums));
    for (Index i = 0; exposure && i < lines.size(); ++i) {
      exposure->write(lines.begin + i, sums.costs.row(i));
    }
    return sums;
  };
  if (axis == 0 || !runtime_.merges()) {
    return runtime_.merged(
        runtime_.sum(blocks(axis), 0.0, [&](Range lines) { return use(own_sums(lines)); }));
  }
  const Index count = data_.sizes[axis].size();
  Table both(count, 2 * cols);
  runtime_.for_each(blocks(axis), [&](Range lines) {
    const LineSums sums = own_sums(lines);
    for (Index i = 0; i < lines.size(); ++i) {
      row_of(both, lines.begin + i) << row_of(sums.gains, i), row_of(sums.costs, i);
    }
  });
  merge(both, runtime_);
  // Every process splits the columns alike, to get the same digits.
  return runtime_.sum(split_evenly(count, 30 * cols), 0.0, [&](Range lines) {
    const MatrixView part = both.view().row_range(lines);
    return use({lines, Table(part.col_range({0, cols})), Table(part.col_range({cols, 2 * cols}))});
  });
}

Misfit Pass::misfit(int axis) const {
  const Table& own = sides_[axis].mean->table();
  std::optional<Exposure> exposure;
  if (noise_.is_poisson()) exposure.emplace(data_, axis, sides_[1 - axis].mean->table(), runtime_);
  const Misfit sums = runtime_.sum(blocks(axis), Misfit{}, [&](Range lines) {
    Misfit part = take_walk({data_.visited.along(axis),
                             lines,
                             sides_[axis],
                             sides_[1 - axis],
                             {},
                             &noise_,
                             runtime_.isa(),
                             false,
                             nullptr},
                            data_.floats);
    std::vector<double> exposed(own.cols());
    for (Index i = lines.begin; exposure && i < lines.end; ++i) {
      exposure->write(i, exposed.data());
      part.loss += dot(own.row(i), exposed.data(), own.cols());
    }
    return part;
  });
  std::array<double, 3> total{sums.loss, sums.slope, sums.curvature};
  runtime_.merge({total.data(), 3, false});
  return {total[0], total[1], total[2]};
}

}  // namespace qb::intensity
