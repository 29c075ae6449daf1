#include "models/completion/regressors.h"

namespace qb::completion {
namespace {

// Some rows of a table as floats, `width` apart.
struct ToFloats {
  template <Index W>
  QB_INLINE static void run(const Table& from, Range rows, const float* factors, float* to,
                            Index width) {
    using Half = typename HalfOf<W>::Vec;
    for (Index i = rows.begin; i < rows.end; ++i, to += width) {
      const float factor = factors ? factors[i - rows.begin] : 1;
      Index k = 0;
      for (; k < from.stride(); k += W) {
        *reinterpret_cast<Half*>(to + k) =
            factor * __builtin_convertvector(*Simd<W>::at(from.row(i) + k), Half);
      }
      for (; k < width; k += W) *reinterpret_cast<Half*>(to + k) = Half{};
    }
  }
};

}  // namespace

Buffer<float> float_rows(const Matrix& a, Index width) {
  Buffer<float> rows(a.rows() * width, 0);
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index k = 0; k < a.cols(); ++k) rows[i * width + k] = static_cast<float>(a(i, k));
  }
  return rows;
}

void add_mapped(const Table& from, Range rows, const float* factors, const Buffer<float>& map,
                float* room, float* out, Index width, Isa isa) {
  dispatch<ToFloats>(isa, from, rows, factors, room, from.stride());
  multiply_add({room, rows.size(), from.cols(), from.stride(), 1}, map.data(), out, width, isa);
}

Regressors regressors(const Side& other, const Vector& weights, const Matrix& map, Index width,
                      const Runtime& runtime) {
  const Index lines = other.size();
  const Index spread = other.own_variances().cols();
  Regressors out{width,
                 lines,
                 spread,
                 Buffer<float>((lines + spread + 1) * width),
                 Buffer<float>((lines + 1) * width),
                 Buffer<float>(lines)};
  const Buffer<float> rows = float_rows(map.transpose(), width);
  std::fill_n(std::copy_n(rows.data(), spread * width, out.means.data() + lines * width), width, 0);
  runtime.for_each(split_evenly(lines, (spread / 4 + 8) * width), [&](Range all) {
    Buffer<float> room(kBlockLines * other.own_means().stride());
    float factors[kBlockLines];
    for (Index first = all.begin; first < all.end; first += kBlockLines) {
      const Range some{first, std::min(first + kBlockLines, all.end)};
      for (Index j = some.begin; j < some.end; ++j) {
        factors[j - first] = static_cast<float>(weight_of(weights, j));
        out.roots[j] = std::sqrt(factors[j - first]);
      }
      float* means = out.means.data() + first * width;
      std::fill_n(means, some.size() * width, 0);
      add_mapped(other.own_means(), some, &out.roots[first], rows, room.data(), means, width,
                 runtime.isa());
      dispatch<ToFloats>(runtime.isa(), other.own_variances(), some, factors,
                         out.variances.data() + first * width, width);
    }
  });
  return out;
}

}  // namespace qb::completion
