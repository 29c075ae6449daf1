#include "models/stream/partition.h"

#include <array>

#include "math/slice.h"
#include "models/stream/classifier.h"
#include "models/stream/starts.h"

namespace qb::stream {

Partition::Partition(Sketch blobs, const Conjugate& model, Labels labels, Shape shape)
    : blobs_(std::move(blobs)),
      labels_(std::move(labels)),
      shape_(shape),
      model_(model),
      trial_(model_) {
  recount();
}

void Partition::recount() {
  renumber(labels_);
  totals_ = totals(blobs_, labels_);
  if (hyper_.size() == 0) hyper_ = guess_hyper(totals_);
  rescore();
}

void Partition::rescore() {
  model_.set(shape_, hyper_, totals_);
  score_ = model_.score() + log_hyper_prior(hyper_);
}

double Partition::trial_score(Shape shape, const Hyper& hyper, const Sketch& sums) {
  const double prior = log_hyper_prior(hyper);
  if (prior <= kImpossible) return prior;
  trial_.set(shape, hyper, sums);
  return trial_.score() + prior;
}

std::vector<Component> Partition::components() const {
  std::vector<Component> all;
  for (Index c = 0; c < count(); ++c) all.push_back(model_.predictive(c));
  return all;
}

void Partition::move(Index blob, Stream& stream, double power, bool leaves) {
  const Blob& own = blobs_[blob];
  const Index home = labels_[blob];
  // For a blob that is alone, its home is the new component.
  const bool alone = model_.size(home) == own.count;
  const Index others = count() - (alone ? 1 : 0);
  gains_.resize(others + 1);
  model_.weigh(own, home, 0, gains_);
  gains_[alone ? home : others] +=
      model_.log_count_weight(others + 1) - model_.log_count_weight(others);
  gains_ *= power;
  if (leaves) gains_[home] = kImpossible;
  if ((leaves || power < 1) && !alone) gains_[others] = kImpossible;
  const Index chosen = stream.by_log_weight(gains_.data(), others + 1);
  entropy_ -= std::log((gains_[chosen] - (chosen > 0 ? gains_[chosen - 1] : 0)) / gains_[others]);
  if (chosen == home) return;
  labels_[blob] = chosen;
  model_.change(chosen, own, 1);
  model_.change(home, own, -1);
  if (!alone) return;
  for (Index& label : labels_) label -= label > home ? 1 : 0;
}

void Partition::split_or_merge(Stream& stream) {
  const auto size = static_cast<Index>(blobs_.size());
  const Index first = stream.below(size);
  const Index second = (first + 1 + stream.below(size - 1)) % size;
  const Index a = labels_[first];
  const Index b = labels_[second];
  const bool splitting = a == b;
  if (model_.prior().log_weight(count() + (splitting ? 1 : -1)) <= kImpossible) return;
  Sketch sums;
  for (Index c = 0; c < count(); ++c) {
    if (c != a && c != b) sums.push_back(totals_[c]);
  }
  const auto place = static_cast<Index>(sums.size());
  const double threshold = std::log(stream.uniform());
  double log_odds = -score_;
  if (!splitting) {
    sums.emplace_back(totals_[a]).absorb(totals_[b]);
    log_odds += trial_score(shape_, hyper_, sums);
    // The chance of the reverse split can only count against a merge, so most end here.
    if (log_odds < threshold) return;
    sums.pop_back();
  }

  std::vector<Index> members;
  for (Index k = 0; k < size; ++k) {
    if (k != first && k != second && (labels_[k] == a || labels_[k] == b)) members.push_back(k);
  }
  stream.shuffle(members);
  sums.push_back(blobs_[first]);
  sums.push_back(blobs_[second]);
  trial_.set(shape_, hyper_, sums);
  std::vector<Index> parted{second};
  double log_chance = 0;
  gains_.resize(2);
  for (const Index k : members) {
    trial_.weigh(blobs_[k], -1, place, gains_);
    const double lean = gains_[1] - gains_[0];
    const bool parts = splitting ? stream.uniform() * (1 + std::exp(-lean)) < 1 : labels_[k] == b;
    const double against = parts ? -lean : lean;
    log_chance -= std::max(against, 0.0) + std::log1p(std::exp(-std::abs(against)));
    trial_.change(place + (parts ? 1 : 0), blobs_[k], 1);
    if (parts) parted.push_back(k);
  }
  log_odds += splitting ? trial_.score() + log_hyper_prior(hyper_) - log_chance : log_chance;
  if (log_odds < threshold) return;
  for (const Index k : parted) labels_[k] = splitting ? count() : a;
  recount();
}

void Partition::move_hyper(Stream& stream) {
  const auto move_along = [&](const Vector& direction) {
    const auto log_density = [&](double step) {
      return trial_score(shape_, hyper_ + step * direction, totals_);
    };
    hyper_ += slice_sample(log_density, 0, 1, stream) * direction;
  };
  const Vector last = Vector::Unit(hyper_.size(), hyper_.size() - 1);
  move_along(last);
  move_along(Vector::Ones(hyper_.size()) - last);
  for (Index k = 0; k < std::min<Index>(hyper_.size() - 1, 8); ++k) {
    move_along(Vector::Unit(hyper_.size(), stream.below(hyper_.size() - 1)));
  }
}

void Partition::move_shape(Stream& stream) {
  std::array<double, kShapes> scores{};
  for (Index k = 0; k < kShapes; ++k) {
    scores[k] = trial_score(static_cast<Shape>(k), hyper_, totals_);
  }
  shape_ = static_cast<Shape>(stream.by_log_weight(scores.data(), kShapes));
}

// A point's component and its missing values are drawn together. Its old guesses still count in the
// components, which matters little unless these are tiny.
void Partition::fill_holes(Stream& stream) {
  const auto is_whole = [](const Blob& blob) { return blob.holes.empty(); };
  if (std::all_of(blobs_.begin(), blobs_.end(), is_whole)) return;
  const Classifier classifier(components());
  std::vector<double> sizes;
  for (const Blob& total : totals_) sizes.push_back(total.count);
  for (std::size_t b = 0; b < blobs_.size(); ++b) {
    if (is_whole(blobs_[b]) || sizes[labels_[b]] == 1) continue;
    --sizes[labels_[b]];
    labels_[b] = classifier.draw(blobs_[b].mean, blobs_[b].holes, stream);
    ++sizes[labels_[b]];
  }
  recount();
}

void Partition::adapt(Stream& stream) {
  for (int round = 0; round < 2; ++round) move_hyper(stream);
  rescore();
}

std::vector<Index> Partition::members(Index component) const {
  std::vector<Index> found;
  for (Index b = 0; b < static_cast<Index>(labels_.size()); ++b) {
    if (labels_[b] == component) found.push_back(b);
  }
  return found;
}

void Partition::dissolve(Stream& stream) {
  if (count() == 1) return;
  std::vector<Index> leaving = members(stream.below(count()));
  stream.shuffle(leaving);
  for (const Index b : leaving) move(b, stream, 1, true);
  recount();
}

void Partition::cleave(Stream& stream) {
  const std::vector<Index> places = members(stream.below(count()));
  if (places.size() < 2 || model_.prior().log_weight(count() + 1) <= kImpossible) return;
  Sketch own;
  for (const Index b : places) own.push_back(blobs_[b]);
  const Labels halves = round_parts(own, 2, false, stream);
  for (std::size_t k = 0; k < places.size(); ++k) {
    if (halves[k] == 1) labels_[places[k]] = count();
  }
  recount();
}

void Partition::anneal(double power, Index passes, Stream& stream) {
  const auto size = static_cast<Index>(blobs_.size());
  for (Index left = passes - 1; left >= 0 && size > 1; --left) {
    const double now = std::pow(power, static_cast<double>(left) / static_cast<double>(passes));
    entropy_ = 0;
    for (Index blob = 0; blob < size; ++blob) move(blob, stream, now);
  }
  recount();
}

void Partition::sweep(Index attempts, bool may_change_shape, Stream& stream) {
  const auto size = static_cast<Index>(blobs_.size());
  fill_holes(stream);
  for (Index k = 0; k < attempts && size > 1; ++k) split_or_merge(stream);
  entropy_ = 0;
  for (Index blob = 0; blob < size && size > 1; ++blob) move(blob, stream);
  recount();
  move_hyper(stream);
  if (may_change_shape) move_shape(stream);
  rescore();
}

}  // namespace qb::stream
