#include "models/stream/partition.h"

#include <array>
#include <map>

#include "math/slice.h"

namespace qb::stream {

Partition::Partition(const std::vector<Sums>& blobs, Conjugate model, std::vector<Index> labels,
                     Hyper hyper)
    : blobs_(blobs),
      model_(std::move(model)),
      labels_(std::move(labels)),
      hyper_(std::move(hyper)) {
  recount();
}

void Partition::recount() {
  model_.set(hyper_);
  clusters_.clear();
  std::map<Index, Index> places;
  for (std::size_t b = 0; b < blobs_.size(); ++b) {
    if (labels_[b] < 0) continue;
    labels_[b] = places.emplace(labels_[b], clusters()).first->second;
    if (labels_[b] == clusters()) clusters_.push_back({Sums::Zero(blobs_[b].size()), 0});
    clusters_[labels_[b]].sums += blobs_[b];
  }
  for (Cluster& cluster : clusters_) cluster.score = model_.score(cluster.sums);
}

void Partition::remove_cluster(Index cluster) {
  std::replace(labels_.begin(), labels_.end(), clusters() - 1, cluster);
  std::swap(clusters_[cluster], clusters_.back());
  clusters_.pop_back();
}

void Partition::move(Index blob, Stream& stream) {
  const Sums& own = blobs_[blob];
  const Index home = std::exchange(labels_[blob], -1);
  if (home >= 0 && clusters_[home].sums[0] == own[0]) {
    remove_cluster(home);
  } else if (home >= 0) {
    clusters_[home].score = model_.score(clusters_[home].sums -= own);
  }
  const Index count = clusters();
  Vector scores(count + 1);
  Vector gains(count + 1);
  for (Index c = 0; c < count; ++c) {
    scores[c] = model_.score(clusters_[c].sums, own);
    gains[c] = scores[c] - clusters_[c].score;
  }
  scores[count] = model_.score(own);
  gains[count] =
      scores[count] + model_.log_count_weight(count + 1) - model_.log_count_weight(count);
  const Index chosen = stream.by_log_weight(gains.data(), count + 1);
  if (chosen == count) clusters_.push_back({Sums::Zero(own.size()), 0});
  clusters_[chosen].sums += own;
  clusters_[chosen].score = scores[chosen];
  labels_[blob] = chosen;
}

void Partition::split_or_merge(Stream& stream) {
  const auto size = static_cast<Index>(blobs_.size());
  const Index first = stream.below(size);
  const Index second = (first + 1 + stream.below(size - 1)) % size;
  const Index a = labels_[first];
  const Index b = labels_[second];
  const bool splitting = a == b;
  const Index fewer = clusters() - (splitting ? 0 : 1);
  const double joined =
      splitting ? clusters_[a].score : model_.score(clusters_[a].sums, clusters_[b].sums);
  const double base = joined + model_.log_count_weight(fewer) - model_.log_count_weight(fewer + 1);
  const double threshold = std::log(stream.uniform());
  // The chance of the reverse split can only count against a merge, so most end here.
  if (!splitting && base - clusters_[a].score - clusters_[b].score < threshold) return;

  std::vector<Index> members;
  for (Index k = 0; k < size; ++k) {
    if (k != first && k != second && (labels_[k] == a || labels_[k] == b)) members.push_back(k);
  }
  stream.shuffle(members);
  std::array<Cluster, 2> halves{Cluster{blobs_[first], model_.score(blobs_[first])},
                                Cluster{blobs_[second], model_.score(blobs_[second])}};
  std::vector<Index> parted{second};
  double log_chance = 0;
  for (const Index k : members) {
    const std::array<double, 2> scores{model_.score(halves[0].sums, blobs_[k]),
                                       model_.score(halves[1].sums, blobs_[k])};
    const double lean = scores[1] - halves[1].score - scores[0] + halves[0].score;
    const bool parts = splitting ? stream.uniform() * (1 + std::exp(-lean)) < 1 : labels_[k] == b;
    const double against = parts ? -lean : lean;
    log_chance -= std::max(against, 0.0) + std::log1p(std::exp(-std::abs(against)));
    halves[parts].sums += blobs_[k];
    halves[parts].score = scores[parts];
    if (parts) parted.push_back(k);
  }
  const double log_split_odds = halves[0].score + halves[1].score - base - log_chance;
  if ((splitting ? log_split_odds : -log_split_odds) < threshold) return;
  for (const Index k : parted) labels_[k] = splitting ? clusters() : a;
  recount();
}

void Partition::move_hyper(Stream& stream) {
  const auto move_along = [&](const Vector& direction) {
    const auto log_density = [&](double step) {
      const Hyper hyper = hyper_ + step * direction;
      model_.set(hyper);
      double total = log_hyper_prior(hyper);
      for (const Cluster& cluster : clusters_) total += model_.score(cluster.sums);
      return total;
    };
    hyper_ += slice_sample(log_density, 0, 1, stream) * direction;
  };
  const Vector last = Vector::Unit(hyper_.size(), hyper_.size() - 1);
  move_along(last);
  move_along(Vector::Ones(hyper_.size()) - last);
  for (Index k = 0; k < std::min<Index>(hyper_.size() - 1, 12); ++k) {
    move_along(Vector::Unit(hyper_.size(), stream.below(hyper_.size() - 1)));
  }
}

PartitionDraw Partition::sweep(Stream& stream) {
  constexpr int kSplitsAndMerges = 6;
  const auto size = static_cast<Index>(blobs_.size());
  for (Index blob = 0; blob < size; ++blob) move(blob, stream);
  for (int k = 0; k < kSplitsAndMerges && size > 1; ++k) split_or_merge(stream);
  move_hyper(stream);
  recount();
  double score = model_.log_count_weight(clusters()) + log_hyper_prior(hyper_);
  for (const Cluster& cluster : clusters_) score += cluster.score;
  return {labels_, clusters(), hyper_, score};
}

}  // namespace qb::stream
