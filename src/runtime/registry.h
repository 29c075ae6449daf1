// Likelihoods and priors are found by name. Each one's own file enters it here.
#pragma once

#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace qb {

// Named numbers: what R says of such an object, and what the object has learnt.
class Parameters : public std::map<std::string, std::vector<double>> {
 public:
  using map::map;

  const std::vector<double>& numbers(const std::string& name) const {
    const auto found = find(name);
    if (found == end() || found->second.empty()) throw std::invalid_argument(name + " is missing");
    return found->second;
  }

  double number(const std::string& name) const { return numbers(name)[0]; }
};

template <class Base>
class Registry {
 public:
  using Maker = std::unique_ptr<Base> (*)(const Parameters&);

  // To initialise a constant with, so that it runs when the package loads.
  template <class Derived>
  static bool add(const char* name) {
    const Maker maker = [](const Parameters& given) -> std::unique_ptr<Base> {
      return std::make_unique<Derived>(given);
    };
    return makers().emplace(name, maker).second;
  }

  static std::unique_ptr<Base> make(const std::string& name, const Parameters& given) {
    const auto found = makers().find(name);
    if (found == makers().end()) throw std::invalid_argument("nothing is registered as " + name);
    return found->second(given);
  }

  static std::vector<std::string> names() {
    std::vector<std::string> all;
    for (const auto& entry : makers()) all.push_back(entry.first);
    return all;
  }

 private:
  static std::map<std::string, Maker>& makers() {
    static std::map<std::string, Maker> known;
    return known;
  }
};

}  // namespace qb
