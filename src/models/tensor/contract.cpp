#include "models/tensor/contract.h"

#include "math/gather.h"

namespace qb::tensor {
namespace {

// The other modes' rows. Their tails start at `gap`, on a whole vector.
template <class Number>
struct Operands {
  std::vector<Gathered<Number>> modes;
  Index head;
  Index gap;
  Index tail;
};

template <class Number, bool kWeighted>
class ProductSums {
 public:
  ProductSums(const Slices& cells, const Operands<Number>& operands)
      : cells_(cells),
        operands_(operands),
        stride_(operands.modes[0].stride()),
        sums_(stride_, 0),
        products_(kGroup * stride_) {}

  template <Index W>
  QB_INLINE static void run(const Slices& cells, const Contraction& how, Range slices,
                            const Operands<Number>& operands, Table* table) {
    ProductSums sums(cells, operands);
    for (Index i = slices.begin; i < slices.end; ++i) {
      const Range own = cells.cells_of(i);
      std::fill_n(table->row(i), table->cols(), 0.0);
      for (Index first = own.begin; first < own.end; first += kFloatRun) {
        const Index end = std::min(first + kFloatRun, own.end);
        for (Index e = first; e < end; e += kGroup) sums.add_group<W>(how, {e, end});
        sums.empty_into<W>(table->row(i));
      }
    }
  }

 private:
  static constexpr int kGroup = 4;

  // The product of a cell's rows in all the other modes but the first.
  template <Index W>
  QB_INLINE const Number* later_product(Index e, Number* room) const {
    using L = Pack<W, Number>;
    const Number* product = operands_.modes[1].row(cells_.others[1][e]);
    for (std::size_t m = 2; m < operands_.modes.size(); ++m) {
      const Number* row = operands_.modes[m].row(cells_.others[m][e]);
      for (Index k = 0; k < stride_; k += L::kCount) {
        *L::at(room + k) = *L::at(product + k) * *L::at(row + k);
      }
      product = room;
    }
    return product;
  }

  // Adds the first few of the cells.
  template <Index W>
  QB_INLINE void add_group(const Contraction& how, Range some) {
    using L = Pack<W, Number>;
    const Number* a[kGroup];
    const Number* b[kGroup];
    Number y[kGroup];
    [[maybe_unused]] Number w[kGroup];
    const double* values = how.values;
    const Gathered<Number>& first = operands_.modes[0];
    const Index gap = operands_.gap;
    const Index stride = stride_;
    const Index last = gap + operands_.tail;
    double squares = 0;
    QB_UNROLL for (int r = 0; r < kGroup; ++r) {
      const Index e = std::min(some.begin + r, some.end - 1);
      a[r] = r < some.size() ? first.row(cells_.others[0][e]) : first.zeros();
      b[r] = later_product<W>(e, products_.data() + r * stride);
      const double weight = kWeighted ? how.weights[e] : 1;
      w[r] = static_cast<Number>(weight);
      y[r] = static_cast<Number>(weight * values[e]);
      squares += weight * values[e] * values[e] * a[r][last] * b[r][last];
    }
    squares_ += squares;
    Number* sums = sums_.data();
    for (Index k = 0; k < gap; k += L::kCount) {
      typename L::Vec sum = *L::at(sums + k);
      QB_UNROLL for (int r = 0; r < kGroup; ++r) {
        if constexpr (kWeighted) {
          sum += *L::at(a[r] + k) * *L::at(b[r] + k) * w[r];
        } else {
          sum += *L::at(a[r] + k) * *L::at(b[r] + k);
        }
      }
      *L::at(sums + k) = sum;
    }
    for (Index k = gap; k < last; k += L::kCount) {
      typename L::Vec sum = *L::at(sums + k);
      QB_UNROLL for (int r = 0; r < kGroup; ++r) sum += *L::at(a[r] + k) * *L::at(b[r] + k) * y[r];
      *L::at(sums + k) = sum;
    }
  }

  template <Index W>
  QB_INLINE void empty_into(double* out) {
    add_to_doubles<W>(sums_.data(), operands_.head, out);
    add_to_doubles<W>(sums_.data() + operands_.gap, operands_.tail, out + operands_.head);
    out[operands_.head + operands_.tail] += std::exchange(squares_, 0);
    std::fill(sums_.begin(), sums_.end(), Number{0});
  }

  const Slices& cells_;
  const Operands<Number>& operands_;
  Index stride_;
  Buffer<Number> sums_;
  Buffer<Number> products_;
  double squares_ = 0;
};

template <class Number>
void gather(const Terms& terms, Operands<Number>& operands, const Runtime& runtime) {
  const Table& rows = *terms.rows;
  Gathered<Number>& gathered = operands.modes.emplace_back();
  gathered.reshape({0, rows.rows()}, operands.gap + operands.tail + 1, kVectorBytes);
  runtime.for_each(split_evenly(rows.rows(), 4 * rows.cols()), [&](Range some) {
    for (Index j = some.begin; j < some.end; ++j) {
      const double weight = terms.weights->size() > 0 ? (*terms.weights)[j] : 1;
      const auto weighted = [weight](double x) { return static_cast<Number>(weight * x); };
      const double* row = rows.row(j);
      std::fill_n(gathered.row(j), gathered.stride(), Number{0});
      std::transform(row, row + operands.head, gathered.row(j), weighted);
      std::transform(row + operands.head, row + rows.cols(), gathered.row(j) + operands.gap,
                     weighted);
    }
  });
}

template <class Number>
void contract_in(const Tensor& cells, const std::vector<Terms>& terms, const Contraction& how,
                 Table& sums, const Runtime& runtime) {
  constexpr Index kLanes = kVectorBytes / Index{sizeof(Number)};
  const Index cols = terms[how.mode].rows->cols();
  const auto modes = static_cast<int>(cells.size());
  Operands<Number> operands{
      {}, how.head, (how.head + kLanes - 1) / kLanes * kLanes, cols - how.head - 1};
  for (int step = 1; step < modes; ++step) {
    gather(terms[mode_after(cells, how.mode, step)], operands, runtime);
  }
  const Slices& own = cells[how.mode];
  sums.reshape(own.size(), cols);
  runtime.for_each(own.split(modes * (cols / 4 + 8)), [&](Range slices) {
    if (how.weights) {
      dispatch<ProductSums<Number, true>>(runtime.isa(), own, how, slices, operands, &sums);
    } else {
      dispatch<ProductSums<Number, false>>(runtime.isa(), own, how, slices, operands, &sums);
    }
  });
}

}  // namespace

void contract(const Tensor& cells, const std::vector<Terms>& terms, const Contraction& how,
              Table& sums, const Runtime& runtime) {
  (how.floats ? contract_in<float> : contract_in<double>)(cells, terms, how, sums, runtime);
}

}  // namespace qb::tensor
