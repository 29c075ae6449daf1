#include "models/table/location.h"

namespace qb::table {
namespace {

Index pick(const Eigen::Ref<const Vector>& weights, Stream& stream) {
  double rest = stream.uniform() * weights.sum();
  Index k = 0;
  while (k + 1 < weights.size() && (rest -= weights[k]) > 0) ++k;
  return k;
}

// A row of the column that has no hole there. Each column has one.
Index donor(const Table& values, Index column, Stream& stream) {
  while (true) {
    const Index i = stream.below(values.rows());
    if (!std::isnan(values(i, column))) return i;
  }
}

Matrix normal_matrix(Index rows, Index cols, Stream& stream) {
  Matrix values(rows, cols);
  std::generate_n(values.data(), values.size(), [&] { return stream.normal(); });
  return values;
}

Matrix checked_root(const Matrix& positive) {
  InverseRoot inverse = inverse_root(positive);
  if (!inverse.exists()) throw std::range_error("a covariance is not positive definite");
  return std::move(inverse.root);
}

}  // namespace

LocationChain::LocationChain(const MixedTable& table, const LocationPrior& prior, Index classes,
                             Stream& stream)
    : table_(table), prior_(prior), first_terms_{1}, numbers_(table.numbers), classes_(rows()) {
  for (const Index levels : table.levels) first_terms_.push_back(first_terms_.back() + levels);
  chances_.resize(classes, first_terms_.back());
  terms_.resize(rows() * (factors() + 1));
  for (Index i = 0; i < rows(); ++i) {
    classes_[i] = stream.below(classes);
    for (Index j = 0; j < width(); ++j) {
      if (std::isnan(numbers_(i, j)))
        numbers_(i, j) = table.numbers(donor(table.numbers, j, stream), j);
    }
    for (Index f = 0; f < factors(); ++f) {
      const Index from = std::isnan(table.labels(i, f)) ? donor(table.labels, f, stream) : i;
      terms(i)[f] = first_terms_[f] + static_cast<Index>(table.labels(from, f)) - 1;
    }
  }
}

void LocationChain::sweep(Stream& stream, Isa isa) {
  draw_classes(stream);
  if (width() > 0) draw_normal_law(stream, isa);
  draw_holes(stream, isa);
}

// A class is drawn given the row's observed labels and the drawn ones.
void LocationChain::draw_classes(Stream& stream) {
  chances_.setConstant(prior_.level_count);
  chances_.col(0).setConstant(prior_.class_count);
  for (Index i = 0; i < rows(); ++i) {
    for (Index f = 0; f <= factors(); ++f) ++chances_(classes_[i], terms(i)[f]);
  }
  for (Index k = 0; k < chances_.size(); ++k) chances_(k) = stream.gamma(chances_(k)) + 1e-100;
  for (Index f = 0; f < factors(); ++f) {
    auto part = chances_.middleCols(first_terms_[f], table_.levels[f]);
    const Vector totals = part.rowwise().sum();
    part.array().colwise() /= totals.array();
  }
  Vector weights(chances_.rows());
  for (Index i = 0; i < rows() && weights.size() > 1; ++i) {
    std::copy_n(chances_.data(), weights.size(), weights.data());
    for (Index f = 0; f < factors(); ++f) {
      weights.array() *= chances_.col(terms(i)[f]).array();
      if (f % 16 == 15) weights /= weights.maxCoeff();
    }
    classes_[i] = pick(weights, stream);
  }
}

void LocationChain::draw_normal_law(Stream& stream, Isa isa) {
  const Index count = first_terms_.back();
  Matrix design = prior_.effect * Matrix::Identity(count, count);
  Matrix sums = Matrix::Zero(width(), count);
  for (Index i = 0; i < rows(); ++i) {
    const Index* own = terms(i);
    for (Index f = 0; f <= factors(); ++f) {
      sums.col(own[f]) += row_of(numbers_, i);
      ++design(own[f], 0);
      for (Index g = 0; g <= f && f < factors(); ++g) ++design(own[f], own[g]);
    }
  }
  Table squares(width(), width());
  multiply_add(numbers_.view().transposed(), numbers_, squares, isa);
  const Matrix design_root = checked_root(design);
  const Matrix explained = product(sums, design_root);
  Matrix scatter = to_matrix(squares.view()) - product(explained, explained.transpose());
  scatter.diagonal().array() += prior_.scatter;
  // Bartlett's factor of a Wishart matrix.
  Matrix factor = normal_matrix(width(), width(), stream).triangularView<Eigen::StrictlyLower>();
  for (Index j = 0; j < width(); ++j) {
    factor(j, j) =
        std::sqrt(2 * stream.gamma((prior_.freedom + static_cast<double>(rows() - j)) / 2));
  }
  factor = product(checked_root(scatter), factor);
  precision_ = product(factor, factor.transpose());
  const Matrix noise_root = checked_root(precision_);
  log_determinant_ = log_determinant(precision_);
  effects_ = product(explained + product(noise_root, normal_matrix(width(), count, stream)),
                     design_root.transpose());
  prior_weights_ = product(precision_, effects_);
}

// A label is drawn with the row's missing numbers integrated out, or else they would hold it fast.
void LocationChain::draw_holes(Stream& stream, Isa isa) {
  Table products(rows(), width());
  if (width() > 0) multiply_add(numbers_.view(), Table(view_of(precision_)), products, isa);
  Holes holes(width());
  for (Index i = 0; i < rows(); ++i) {
    auto product = row_of(products, i);
    for (Index f = 0; f <= factors() && width() > 0; ++f)
      product -= prior_weights_.col(terms(i)[f]);
    holes.find(table_.numbers.row(i), width());
    holes.factorise(precision_);
    for (Index f = 0; f < factors(); ++f) {
      if (std::isnan(table_.labels(i, f))) draw_label(i, f, holes, product, stream);
    }
    holes.explain(product.data());
    for (Index a = 0; a < holes.count(); ++a) holes.whitened()[a] += stream.normal();
    holes.step(numbers_.row(i));
  }
}

// `product` is the precision times the row's deviations from its mean, and stays so.
void LocationChain::draw_label(Index i, Index f, Holes& holes, Eigen::Ref<Vector> product,
                               Stream& stream) {
  const Index first = first_terms_[f];
  Index& term = terms(i)[f];
  Vector weights = chances_.row(classes_[i]).segment(first, table_.levels[f]);
  if (width() == 0) {
    term = first + pick(weights, stream);
    return;
  }
  product += prior_weights_.col(term);
  Vector misfits(weights.size());
  Vector moved(width());
  for (Index l = 0; l < weights.size(); ++l) {
    moved.head(width()) = product - prior_weights_.col(first + l);
    misfits[l] = -effects_.col(first + l).dot(product + moved) - holes.explain(moved.data());
  }
  weights.array() *= ((misfits.minCoeff() - misfits.array()) / 2).exp();
  term = first + pick(weights, stream);
  product -= prior_weights_.col(term);
}

void LocationChain::write_holes(double* out) const {
  for (Index j = 0; j < width(); ++j) {
    for (Index i = 0; i < rows(); ++i) {
      if (std::isnan(table_.numbers(i, j))) *out++ = numbers_(i, j);
    }
  }
  for (Index f = 0; f < factors(); ++f) {
    for (Index i = 0; i < rows(); ++i) {
      if (std::isnan(table_.labels(i, f)))
        *out++ = static_cast<double>(terms(i)[f] - first_terms_[f] + 1);
    }
  }
}

Vector LocationChain::watched() const {
  Vector values = Vector::Zero(width() + factors() + 1);
  for (Index i = 0; i < rows(); ++i) {
    values.head(width()) += row_of(numbers_, i);
    for (Index f = 0; f < factors(); ++f)
      values[width() + f] += terms(i)[f] == first_terms_[f] ? 1 : 0;
  }
  values /= static_cast<double>(rows());
  values[width() + factors()] = log_determinant_;
  return values;
}

}  // namespace qb::table
