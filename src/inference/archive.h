// A fit's state between sweeps. A class lists its members once, in archive(), which both saves and
// loads them. Checkpoints hold the numbers in that order, so a change to it is a new format.
#pragma once

#include <array>
#include <type_traits>

#include "math/linear.h"

namespace qb {

struct State {
  std::vector<double> shared;

  // What belongs to each row of the data is kept apart, so that it can be sharded anew.
  std::vector<Table> by_row;
};

class Archive {
 public:
  enum class Mode { save, load };

  Archive(State& state, Mode mode) : state_(state), mode_(mode) {}

  bool loading() const { return mode_ == Mode::load; }

  template <class... Items>
  void operator()(Items&... items) {
    (transfer(items), ...);
  }

  // `blank` stands in for each item until it is loaded.
  template <class Item>
  void list(std::vector<Item>& items, const Item& blank) {
    items.resize(length(static_cast<Index>(items.size())), blank);
    for (Item& item : items) transfer(item);
  }

  // Values for each line of an axis.
  void lines(int axis, Table& values);
  void lines(int axis, Vector& values);

  void numbers(double* values, Index count);

  // Throws if part of the state was never loaded.
  void finish() const;

 private:
  template <class Item>
  void transfer(Item& item) {
    if constexpr (std::is_class_v<Item>) {
      item.archive(*this);
    } else {
      auto number = static_cast<double>(item);
      numbers(&number, 1);
      item = static_cast<Item>(number);
    }
  }

  template <class Item, std::size_t Size>
  void transfer(std::array<Item, Size>& items) {
    for (Item& item : items) transfer(item);
  }

  void transfer(std::vector<double>& values) { list(values, 0.0); }
  void transfer(Vector& values);
  void transfer(Matrix& values);
  void transfer(Table& values);
  Index length(Index present);

  State& state_;
  Mode mode_;
  std::size_t numbers_read_ = 0;
  std::size_t tables_read_ = 0;
};

class Archivable {
 public:
  virtual ~Archivable() = default;
  virtual void archive(Archive& archive) = 0;
};

}  // namespace qb
