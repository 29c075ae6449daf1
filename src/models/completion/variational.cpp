#include "models/completion/variational.h"

#include <cstdlib>
#include "models/completion/growth.h"
#include "models/completion/rebalance.h"

namespace qb::completion {
namespace {
double envd(const char* n, double d) { const char* s = std::getenv(n); return s ? std::atof(s) : d; }

// For each component, the share of its expected square that its posterior mean accounts for.
Vector resolved_share(Model& model) {
  Vector share = Vector::Ones(model.rank());
  for (const int axis : {0, 1}) {
    const Table means = model.side(axis).means(model.runtime());
    Vector squares = Vector::Zero(model.rank());
    for (Index i = 0; i < means.rows(); ++i) {
      squares += Eigen::Map<const Vector>(means.row(i), model.rank()).cwiseAbs2();
    }
    share.array() *= squares.array() / model.side(axis).total().diagonal().head(model.rank()).array();
  }
  return share;
}

}  // namespace

Variational::Variational(Model& model, const RankOptions& options)
    : model_(model), options_(options) {
  for (int pass = 0; pass < 2; ++pass) {
    model_.update_sides(nullptr);
    model_.update_variances(nullptr);
  }
  precision_at_growth_ = model_.noise().precision();
  grow(model_, options_.start);
  columns_offered_ = model_.rank();
}

double Variational::sweep() {
  model_.update_sides(nullptr);
  rebalance(model_);
  model_.update_variances(nullptr);
  return model_.objective();
}

double Variational::objective_unit() const {
  return model_.settings().alpha * static_cast<double>(model_.cells().count());
}

std::vector<double> Variational::monitored() const {
  return {static_cast<double>(model_.rank()), 1 / std::sqrt(model_.noise().precision())};
}

bool Variational::restructure(double gain, bool ending) {
  if (options_.fixed) return false;
  if (drop_dead_components(gain)) return true;
  return (ending || gain < envd("GROWGAIN", 1e-3)) && add_components();
}

bool Variational::drop_dead_components(double) {
  const Vector share = resolved_share(model_);
  std::vector<Index> alive;
  for (Index l = 0; l < model_.rank(); ++l) {
    if (share[l] > envd("DEAD", 1e-3)) alive.push_back(l);
  }
  if (static_cast<Index>(alive.size()) == model_.rank()) return false;
  model_.keep_components(alive);
  return true;
}

bool Variational::add_components() {
  const Index rank = model_.rank();
  const bool full = rank == columns_offered_;
  const bool quieter = model_.noise().precision() > envd("QUIET", 3) * precision_at_growth_;
  if (rank == options_.ceiling || !(full || quieter)) return false;
  precision_at_growth_ = model_.noise().precision();
  grow(model_, std::min(options_.ceiling - rank, std::max<Index>(4, full ? rank / 2 : rank / 4)));
  columns_offered_ = model_.rank();
  return true;
}

}  // namespace qb::completion
