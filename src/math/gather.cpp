#include "math/gather.h"

namespace qb {
namespace {

struct CopyRows {
  template <Index W, class Number>
  QB_INLINE static void run(const Table& from, Range rows, const double* factors,
                            Gathered<Number>* to) {
    using Narrow = std::conditional_t<std::is_same_v<Number, float>, HalfOf<W>, Simd<W>>;
    for (Index j = rows.begin; j < rows.end; ++j) {
      const double factor = factors ? factors[j] : 1;
      const double* values = from.row(j);
      Number* out = to->row(j);
      for (Index k = 0; k < from.stride(); k += W) {
        *reinterpret_cast<typename Narrow::Vec*>(out + k) =
            __builtin_convertvector(*Simd<W>::at(values + k) * factor, typename Narrow::Vec);
      }
      std::fill(out + from.stride(), out + to->stride(), Number{0});
    }
  }
};

}  // namespace

template <class Number>
void Gathered<Number>::fill(const Table& from, const double* factors, const Runtime& runtime) {
  runtime.for_each(split_evenly(lines_, 4 * cols_), [&](Range rows) {
    dispatch<CopyRows>(runtime.isa(), from, rows, factors, this);
  });
}

template class Gathered<float>;
template class Gathered<double>;

}  // namespace qb
