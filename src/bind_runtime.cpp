#include "bind.h"

// [[Rcpp::export(rng = false)]]
void cpp_mark_as_forked() { qb::mark_as_forked(); }
