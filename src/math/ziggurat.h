// Many standard normals at once, by the ziggurat of Marsaglia and Tsang (2000). It is about three
// times as fast as Stream::normal(), whose values saved checkpoints depend on.
#pragma once

#include <vector>

#include "math/random.h"

namespace qb {

void fill_with_normals(std::vector<double>& values, Stream& stream);

}  // namespace qb
