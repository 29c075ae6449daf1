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
  const Scene* scene;
  int axis;
  Range lines;
  View summed{};
  bool whitened = false;
  LineSums* sums = nullptr;
  SparseView cells = scene->data.visited.along(axis);
  View own = scene->sides[axis];
  View other = scene->sides[1 - axis];
  const Noise* noise = &scene->noise;
  Isa isa = scene->runtime.isa();

  // Multiplies a value for each cell of some lines by its batch's factor.
  void scale(Range run, double* values) const {
    for (Index i = run.begin; i < run.end && scene->has_batches(); ++i) {
      for (Index e = cells.start[i]; e < cells.start[i + 1]; ++e) {
        *values++ *= scene->factor(axis, i, cells.index[e]);
      }
    }
  }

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
      if (weighted) walk.scale(run, cells.means);
      if (!walk.sums) {
        walk.scale(run, cells.geometric);
        total += walk.noise->misfit(cells, walk.scene->needs_exposure(), walk.isa);
        continue;
      }
      walk.noise->weigh(cells, walk.whitened, walk.isa);
      add<W>(walk, run, cells.geometric, narrowed.data(), *walk.summed.geometric, walk.sums->gains);
      if (!walk.scene->needs_exposure())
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

// Where the other side is too large for the cache, a task goes through it a tile at a time. It then
// needs many lines, for the tile's rows to be read more than once.
constexpr Index kCachedBytes = Index{16} << 20;
constexpr Index kTileBytes = Index{1} << 19;
constexpr Index kLeastTileCells = 48;
constexpr Index kTiledTasks = 8;

Blocks tiles_of(const Scene& scene, int axis) {
  const SparseView cells = scene.data.visited.along(axis);
  const Index bytes = cells.cols * scene.means(0).stride() * (scene.data.floats ? 4 : 8);
  const Index count = std::clamp<Index>(cells.entries() / cells.rows / kLeastTileCells, 1,
                                        bytes > kCachedBytes ? bytes / kTileBytes : 1);
  Blocks tiles;
  for (Index t = 0; t < count; ++t)
    tiles.push_back({t * cells.cols / count, (t + 1) * cells.cols / count});
  return tiles;
}

// The usual pass under Poisson noise, which reads each row of the other side once.
template <class Number>
struct WalkRatios {
  template <Index W>
  QB_INLINE static bool run(const Walk& walk) {
    const Rows<Number> rows = walk.other.geometric->rows<Number>();
    if (rows.stride > LineKernels<W, Number>::kWidestFused) return false;
    const SparseView& cells = walk.cells;
    std::vector<Index> next(cells.start + walk.lines.begin, cells.start + walk.lines.end);
    for (const Range tile : tiles_of(*walk.scene, walk.axis)) {
      for (Index i = walk.lines.begin; i < walk.lines.end; ++i) {
        const Range entries = cells.entries_from(next[i - walk.lines.begin], i, tile.end);
        next[i - walk.lines.begin] = entries.end;
        LineKernels<W, Number>::add_ratios(
            {cells.index + entries.begin, entries.size()}, cells.value + entries.begin,
            walk.own.geometric->rows<Number>().row(i), rows, static_cast<Number>(Noise::kLeastMean),
            walk.sums->gains.stride(), walk.sums->gains.row(i - walk.lines.begin));
      }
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
  if (usual && !like.scene->needs_exposure() &&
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

Blocks Pass::blocks(int axis) const {
  const Index width = scene_.means(0).stride();
  const SparseView cells = scene_.data.visited.along(axis);
  if (scene_.noise.is_poisson() && tiles_of(scene_, axis).size() > 1) {
    Blocks tasks;
    for (Index t = 1, begin = 0; t <= kTiledTasks; ++t) {
      const Index end = t == kTiledTasks ? cells.rows
                                         : std::lower_bound(cells.start, cells.start + cells.rows,
                                                            t * cells.entries() / kTiledTasks) -
                                               cells.start;
      if (end > begin) tasks.push_back({std::exchange(begin, end), end});
    }
    return tasks;
  }
  return split_rows(cells, (scene_.noise.is_poisson() ? 2 : 6) * (width + 8), 30 * width);
}

double Pass::sum_lines(int axis, const View& summed, bool whitened,
                       const std::function<double(const LineSums&)>& use) const {
  const Index cols = summed.mean->table().cols();
  std::optional<Exposure> exposure;
  if (scene_.needs_exposure()) exposure.emplace(scene_, axis, summed.mean->table(), whitened);
  const auto walk = [&](Range lines, LineSums* sums) {
    return Walk{&scene_, axis, lines, summed, whitened, sums};
  };
  const auto fill = (scene_.data.floats ? summing<float> : summing<double>)(walk({}, nullptr));
  const auto own_sums = [&](Range lines) {
    LineSums sums{lines, Table(lines.size(), cols), Table(lines.size(), cols)};
    fill(walk(lines, &sums));
    for (Index i = 0; exposure && i < lines.size(); ++i) {
      exposure->write(lines.begin + i, sums.costs.row(i));
    }
    return sums;
  };
  if (axis == 0 || !scene_.runtime.merges()) {
    return scene_.runtime.merged(
        scene_.runtime.sum(blocks(axis), 0.0, [&](Range lines) { return use(own_sums(lines)); }));
  }
  const Index count = scene_.data.sizes[axis].size();
  Table both(count, 2 * cols);
  scene_.runtime.for_each(blocks(axis), [&](Range lines) {
    const LineSums sums = own_sums(lines);
    for (Index i = 0; i < lines.size(); ++i) {
      row_of(both, lines.begin + i) << row_of(sums.gains, i), row_of(sums.costs, i);
    }
  });
  merge(both, scene_.runtime);
  // Every process splits the columns alike, to get the same digits.
  return scene_.runtime.sum(split_evenly(count, 30 * cols), 0.0, [&](Range lines) {
    const MatrixView part = both.view().row_range(lines);
    return use({lines, Table(part.col_range({0, cols})), Table(part.col_range({cols, 2 * cols}))});
  });
}

Misfit Pass::misfit(int axis) const {
  const Misfit zeros = scene_.needs_exposure() ? misfit_of_zeros(scene_) : Misfit{};
  const Misfit sums = scene_.runtime.sum(blocks(axis), zeros, [&](Range lines) {
    return take_walk({&scene_, axis, lines}, scene_.data.floats);
  });
  std::array<double, 5> total{sums.loss, sums.slope, sums.curvature, sums.pearson, sums.nonzeros};
  scene_.runtime.merge({total.data(), 5, false});
  return {total[0], total[1], total[2], total[3], total[4]};
}

std::array<Table, 2> Pass::batch_sums() const {
  const SparseView cells = scene_.data.visited.along(1);
  std::array<Table, 2> sums{Table(scene_.batch_factors.rows(), cells.rows),
                            expected_by_batch(scene_)};
  scene_.runtime.for_each(blocks(1), [&](Range columns) {
    for (Index j = columns.begin; j < columns.end; ++j) {
      for (Index e = cells.start[j]; e < cells.start[j + 1]; ++e) {
        const Index i = cells.index[e];
        const double product = scene_.noise.is_poisson()
                                   ? 0
                                   : row_of(scene_.means(0), i).dot(row_of(scene_.means(1), j));
        sums[0](scene_.data.batch[i], j) +=
            cells.value[e] * scene_.noise.weight(scene_.factor(0, i, j) * product);
      }
    }
  });
  for (Table& table : sums) merge(table, scene_.runtime);
  return sums;
}

}  // namespace qb::intensity
