#include "models/sparse/scan.h"

#include "math/elementary.h"

namespace qb::sparse {
namespace {

struct AddScaled {
  template <Index W>
  QB_INLINE static void run(double factor, const double* x, Index count, double* out) {
    _Pragma("GCC unroll 4") for (Index k = 0; k < count; k += W) * Simd<W>::at(out + k) +=
        factor * *Simd<W>::at(x + k);
  }
};

void add_scaled(double factor, const Vector& x, Vector& out, Isa isa) {
  dispatch<AddScaled>(isa, factor, x.data(), x.size(), out.data());
}

Eigen::Map<Vector> entries_of(std::vector<double>& values) {
  return {values.data(), static_cast<Index>(values.size())};
}

// Adds factor x x' to each variable's packed products.
struct AddSquares {
  template <Index W>
  QB_INLINE static void run(const Band& band, double factor, const double* x, double* within) {
    using S = Simd<W>;
    for (Index lane = 0; lane < band.lanes; lane += W) {
      const double* column = x + band.first_place + lane;
      double* pair = within + band.first_pair + lane;
      for (Index i = 0; i < band.width; ++i) {
        const typename S::Vec scaled = factor * *S::at(column + i * band.lanes);
        for (Index j = 0; j <= i; ++j, pair += band.lanes) {
          *S::at(pair) += scaled * *S::at(column + j * band.lanes);
        }
      }
    }
  }
};

struct Candidates {
  double* within;
  double* cross;
  double left;
  double ridge;
  Evidence evidence;
};

// Eliminates each candidate's columns in turn, which gives the Bayes factor of every leading part.
// It overwrites the candidates' products.
struct LogBayesFactors {
  template <Index W>
  QB_INLINE static void run(const Band& band, const Candidates& all, const double* bias,
                            double* out) {
    using S = Simd<W>;
    using Vec = typename S::Vec;
    const Vec zero = {};
    const double base = all.evidence(all.left);
    for (Index lane = 0; lane < band.lanes; lane += W) {
      double* within = all.within + band.first_pair + lane;
      double* cross = all.cross + band.first_place + lane;
      Vec left = zero + all.left;
      Vec log_volume = zero;
      for (Index t = 0; t < band.width; ++t) {
        const Vec spread = *S::at(within + packed_at(t, t) * band.lanes);
        const Vec pivot = (spread > zero ? spread : zero) + all.ridge;
        const Vec inverse = 1.0 / pivot;
        const Vec pull = *S::at(cross + t * band.lanes);
        left -= pull * pull * inverse;
        left = left > 1e-14 * all.left ? left : zero + 1e-14 * all.left;
        Vec volume = pivot * (1 / all.ridge);
        Elementary<W>::log(&volume);
        log_volume += volume;
        Vec misfit = left;
        if (all.evidence.logarithmic) Elementary<W>::log(&misfit);
        const Index place = band.first_place + t * band.lanes + lane;
        *S::at(out + place) =
            *S::at(bias + place) + (all.evidence.slope * misfit - base - 0.5 * log_volume);
        for (Index i = t + 1; i < band.width; ++i) {
          const Vec ratio = *S::at(within + packed_at(i, t) * band.lanes) * inverse;
          *S::at(cross + i * band.lanes) -= ratio * pull;
          for (Index j = t + 1; j <= i; ++j) {
            *S::at(within + (packed_size(i) + j) * band.lanes) -=
                ratio * *S::at(within + (packed_size(j) + t) * band.lanes);
          }
        }
      }
    }
  }
};

// Returns the sum.
struct Exponentiate {
  template <Index W>
  QB_INLINE static double run(double* values, Index count, double shift) {
    typename Simd<W>::Vec sum = {};
    for (Index k = 0; k < count; k += W) {
      typename Simd<W>::Vec x = *Simd<W>::at(values + k) - shift;
      Elementary<W>::exp(&x);
      sum += *Simd<W>::at(values + k) = x;
    }
    return Simd<W>::sum(&sum);
  }
};

}  // namespace

Index Weights::pick(Index first, Index step, Index count, double uniform) const {
  double rest = 0;
  for (Index k = 0; k < count; ++k) rest += relative[first + k * step];
  rest *= uniform;
  for (Index k = 0; k + 1 < count; ++k) {
    rest -= relative[first + k * step];
    if (rest < 0) return first + k * step;
  }
  return first + (count - 1) * step;
}

Scan::Scan(const Shortlist& list, const double* cross, const Response& response, Isa isa)
    : list_(list),
      ridge_(response.ridge()),
      evidence_(response.evidence()),
      isa_(isa),
      residuals_{list.within(), Eigen::Map<const Vector>(cross, list.places()), response.total()},
      trial_(residuals_) {}

Index Scan::find(Index place) const {
  return std::find_if(members_.begin(), members_.end(),
                      [&](const Member& member) { return member.place == place; }) -
         members_.begin();
}

// Gives back what one direction explained or, with a negative pivot, takes it away.
void Scan::restore(const Vector& direction, double coefficient, double pivot, Residuals& to) const {
  for (const Band& band : list_.bands()) {
    dispatch<AddSquares>(isa_, band, 1 / pivot, direction.data(), to.within.data());
  }
  add_scaled(coefficient / pivot, direction, to.cross, isa_);
  to.left = std::max(to.left + coefficient * coefficient / pivot, 1e-14 * to.left);
}

void Scan::add(Index place, const double* gram) {
  Vector unexplained = Eigen::Map<const Vector>(gram, list_.places());
  for (const Member& member : members_) {
    dispatch<AddScaled>(isa_, -member.loadings[place], member.gram, list_.places(),
                        unexplained.data());
  }
  const double pivot = std::max(unexplained[place], 0.0) + ridge_;
  const double pull = residuals_.cross[place];
  restore(unexplained, pull, -pivot, residuals_);
  Member joining{place, gram, unexplained / pivot, pull / pivot, {}};
  joining.inverse.reserve(2 * members_.size() + 32);
  for (const Member& member : members_) joining.inverse.push_back(-member.loadings[place] / pivot);
  for (std::size_t k = 0; k < members_.size(); ++k) {
    Member& member = members_[k];
    const double loading = member.loadings[place];
    add_scaled(-loading, joining.loadings, member.loadings, isa_);
    member.coefficient -= loading * joining.coefficient;
    entries_of(member.inverse) -= loading * entries_of(joining.inverse);
    member.inverse.push_back(joining.inverse[k]);
  }
  joining.inverse.push_back(1 / pivot);
  members_.push_back(std::move(joining));
}

void Scan::eliminate(Index leaving, std::vector<Member>& members, Residuals& residuals) const {
  Member gone = std::move(members[leaving]);
  members.erase(members.begin() + leaving);
  const double pivot = gone.inverse[leaving];
  restore(gone.loadings, gone.coefficient, pivot, residuals);
  for (Member& member : members) {
    const double ratio = member.inverse[leaving] / pivot;
    add_scaled(-ratio, gone.loadings, member.loadings, isa_);
    member.coefficient -= ratio * gone.coefficient;
    entries_of(member.inverse) -= ratio * entries_of(gone.inverse);
    member.inverse.erase(member.inverse.begin() + leaving);
  }
}

void Scan::remove(Index place) { eliminate(find(place), members_, residuals_); }

void Scan::weigh(const std::vector<Index>& left_out, const Vector& bias, Weights& weights) {
  trial_ = residuals_;
  // Only the leaving members' own rows decide what they give back.
  std::vector<Index> rows(left_out.size());
  std::transform(left_out.begin(), left_out.end(), rows.begin(), [&](Index p) { return find(p); });
  std::vector<Member> leaving;
  for (const Index row : rows) {
    const Member& member = members_[row];
    leaving.push_back({member.place, member.gram, member.loadings, member.coefficient, {}});
    for (const Index other : rows) leaving.back().inverse.push_back(member.inverse[other]);
  }
  while (!leaving.empty()) eliminate(0, leaving, trial_);
  weights.relative.resize(list_.places());
  const Candidates all{trial_.within.data(), trial_.cross.data(), trial_.left, ridge_, evidence_};
  for (const Band& band : list_.bands()) {
    dispatch<LogBayesFactors>(isa_, band, all, bias.data(), weights.relative.data());
  }
  weights.log_unit = weights.relative.maxCoeff();
  weights.total =
      dispatch<Exponentiate>(isa_, weights.relative.data(), list_.places(), weights.log_unit);
}

}  // namespace qb::sparse
