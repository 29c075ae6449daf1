// Moves that remove components.
#pragma once

#include "models/nmf/model.h"

namespace qb::nmf {

// Drops the learnt components that have shrunk to nothing. Returns whether there were any.
bool drop_dead(Model& model);

// Finds the learnt component that the others can best stand in for, on either side. If little of
// it would be lost, hands it over to them and returns true. Handing it to none deletes it.
bool merge_weakest(Model& model);

// Deletes a component that lies mostly in the holes, if there is one.
bool drop_hidden(Model& model);

}  // namespace qb::nmf
