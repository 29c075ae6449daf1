// A fit's state between sweeps. A class names its members once, in archive(), which both saves and
// loads them. Checkpoints hold them by those names, so to add or rename one is a new format.
#pragma once

#include <array>
#include <map>
#include <string>
#include <type_traits>

#include "math/linear.h"

namespace qb {

// A name is a path through the members, as in "model/noise/precision". Items of a list count
// from 1.
struct State {
  std::map<std::string, std::vector<double>> shared;

  // What belongs to each row of the data is kept apart, so that it can be sharded anew.
  std::map<std::string, Table> by_row;
};

class Archive {
 public:
  enum class Mode { save, load };

  Archive(State& state, Mode mode, std::string path = "")
      : state_(state), mode_(mode), path_(std::move(path)) {}

  bool loading() const { return mode_ == Mode::load; }

  // Calls can be chained.
  template <class Item>
  Archive& operator()(const std::string& name, Item& item) {
    transfer(name, item);
    return *this;
  }

  // `blank` stands in for each item until it is loaded.
  template <class Item>
  void list(const std::string& name, std::vector<Item>& items, const Item& blank) {
    std::size_t count = items.size();
    transfer(name, count);
    items.resize(count, blank);
    each(name, items);
  }

  // For a list whose length the problem fixes.
  template <class Items>
  void each(const std::string& name, Items& items) {
    int place = 0;
    for (auto& item : items) transfer(name + "/" + std::to_string(++place), item);
  }

  // Values for each line of an axis.
  void lines(const std::string& name, int axis, Table& values);
  void lines(const std::string& name, int axis, Vector& values);

  // Some of a field's numbers, from its place `first`. A saved field is written in order.
  void numbers(const std::string& name, double* values, Index count, Index first = 0);

  // For the members of `name`.
  Archive within(const std::string& name) { return {state_, mode_, path_ + name + "/"}; }

 private:
  template <class Item>
  void transfer(const std::string& name, Item& item) {
    if constexpr (std::is_class_v<Item>) {
      Archive members = within(name);
      item.archive(members);
    } else {
      auto number = static_cast<double>(item);
      numbers(name, &number, 1);
      item = static_cast<Item>(number);
    }
  }

  // A matrix is its two sizes and then its values: by column, or for the last two by row.
  void transfer(const std::string& name, Vector& values);
  void transfer(const std::string& name, Matrix& values);
  void transfer(const std::string& name, Table& values);
  void transfer(const std::string& name, std::vector<std::vector<double>>& rows);
  std::array<Index, 2> sizes(const std::string& name, Index rows, Index cols);
  const std::vector<double>& saved(const std::string& name) const;

  State& state_;
  Mode mode_;
  std::string path_;
};

class Archivable {
 public:
  virtual ~Archivable() = default;
  virtual void archive(Archive& archive) = 0;
};

}  // namespace qb
