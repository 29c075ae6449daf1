# Whether the components of NMF are the true ones. Give "attribution", "spiked", "discovery",
# "intervals", "cells", "scenes", "outliers" or "holes" to run one part.

source(file.path("bench", "tools.R"))
source(file.path("bench", "order-data.R"))
source(file.path("bench", "nmf-data.R"))
source(file.path("bench", "nmf-factors-data.R"))

nmf <- function(...) silently(qb_nmf(...))

# A tumour's mutations are shared among the signatures that it more likely has than lacks.
attribute <- function(counts, signatures) {
  fit <- nmf(counts, family = "negative_binomial", known = signatures, rank = ncol(signatures))
  loadings <- qb_factors(fit)$u[, colnames(signatures)]
  chances <- qb_inclusion(fit)[, colnames(signatures)]
  likely <- ifelse(chances > 0.5, loadings, 0)
  list(exposures = likely / pmax(rowSums(likely), 1e-9) * rowSums(loadings), chances = chances)
}

if (wanted("attribution")) {
  data <- synthetic_tumours()
  truth <- data$exposures
  exposures <- array(0, dim(truth))
  chances <- array(NA_real_, dim(truth))
  seconds <- system.time(for (type in unique(data$type)) {
    rows <- data$type == type
    allowed <- data$allowed[type, ]
    found <- attribute(data$counts[rows, ], data$signatures[, allowed])
    exposures[rows, allowed] <- found$exposures
    chances[rows, allowed] <- found$chances
  })[["elapsed"]]

  # Jiang, Wu and Rozen's score adds three terms, each at most 1, and averages over the tumours.
  called <- exposures >= 0.5
  right <- rowSums(called & truth > 0)
  terms <- colMeans(cbind(
    "1 - error" = 1 - rowSums(abs(exposures - truth)) / rowSums(truth),
    precision = right / pmax(rowSums(called), 1), recall = right / rowSums(truth > 0)
  ))
  report("Attribution", list(c(score = sum(terms), as.list(terms), seconds = seconds)))

  fifths <- split(seq_along(chances), cut(pmin(chances, 1), 0:5 / 5, include.lowest = TRUE))
  report("Chances of inclusion", Map(function(pairs, fifth) {
    list(
      chance = fifth, pairs = length(pairs), mean = mean(chances[pairs]),
      present = mean(truth[pairs] > 0)
    )
  }, fifths, names(fifths)))
}

# The first tumour gains one signature, as a fifth of its mutations. All 86 are offered to the fit.
if (wanted("spiked")) {
  signatures <- cosmic_signatures()
  tumours <- breast_tumours()[, rownames(signatures)]
  before <- attribute(tumours, signatures)$exposures
  added <- paste0("SBS", c(4, "7a", "10a", "17b", "22a", 26, 31, 88))
  report("A signature added to one real tumour", lapply(added, function(name) {
    set.seed(1)
    extra <- rpois(96, signatures[, name] * sum(tumours[1, ]) / 4)
    tumours[1, ] <- tumours[1, ] + extra
    after <- attribute(tumours, signatures)$exposures[, name]
    list(
      signature = name, "found over added" = (after[[1]] - before[[1, name]]) / sum(extra),
      "others that gain it, of 59" = sum((after >= 0.5 & before[, name] < 0.5)[-1])
    )
  }))
}

if (wanted("discovery")) {
  catalogues <- discovery_catalogues()
  report("Signatures discovered", Map(function(data, name) {
    seconds <- system.time(fit <- nmf(data$counts, family = "negative_binomial"))[["elapsed"]]
    list(
      catalogue = name, true = ncol(data$signatures), found = qb_rank(fit),
      matched = recovered_columns(qb_factors(fit)$v, data$signatures), seconds = seconds
    )
  }, catalogues, names(catalogues)))
}

if (wanted("intervals")) {
  cosmic_signatures() # Fills the cache before the processes fork.
  designs <- list(
    gaussian = function() {
      v <- proportions(matrix(rexp(120), 40), 2)
      u <- 40 * matrix(rexp(600), 200)
      list(y = tcrossprod(u, v) + rnorm(8000, sd = 0.3), u = u, v = v)
    },
    poisson = function() mutation_catalogue(4, Inf, sample(1e6, 1)),
    negative_binomial = function() mutation_catalogue(4, 20, sample(1e6, 1))
  )
  report("90% intervals on entries that are not near 0", Map(function(simulate, family) {
    runs <- each_seed(1:30, function() {
      data <- simulate()
      fit <- qb_nmf(data$y, family = family)
      nearest <- max.col(cosines(qb_factors(fit)$v, data$v), "first")
      covered <- vapply(c("u", "v"), function(name) {
        truth <- data[[name]][, nearest]
        large <- truth > mean(truth) / 10
        coverage(confint(fit, name, 0.9)[large, ], truth[large])
      }, 0)
      c(covered, exact = qb_rank(fit) == ncol(data$v))
    })
    list(
      family = family, "right rank, of 30" = sum(runs["exact", ]), u = mean(runs["u", ]),
      v = mean(runs["v", ]), "least u" = min(runs["u", ]), "least v" = min(runs["v", ])
    )
  }, designs, names(designs)))
}

# The Rand index compares each cell's leading component with its line: 1 is agreement, 0 is chance.
# The last column is the most that the protocol explains of any component's share.
if (wanted("cells")) {
  cells <- cell_lines()
  settings <- expand.grid(
    batch = c(FALSE, TRUE), rank = c(3, 6), family = c("poisson", "negative_binomial"),
    stringsAsFactors = FALSE
  )
  report("Cell lines on two protocols", Map(function(batch, rank, family) {
    fit <- nmf(cells$counts, family = family, rank = rank, batch = if (batch) cells$batch)
    shares <- proportions(qb_factors(fit)$u, 1)
    list(
      family = family, rank = rank, batch = batch,
      "adjusted Rand" = mclust::adjustedRandIndex(qb_components(fit)$rows$component, cells$line),
      "protocol's R2" = max(cor(shares, cells$batch == cells$batch[1])^2)
    )
  }, settings$batch, settings$rank, settings$family))
}

# The mean angle from a material's spectrum to the nearest component.
if (wanted("scenes")) {
  report("Degrees from the materials", Map(function(scene, name) {
    angle <- function(fit) {
      nearest <- apply(cosines(qb_factors(fit)$v, scene$materials), 2, max)
      mean(acos(pmin(nearest, 1))) * 180 / pi
    }
    found <- nmf(scene$x)
    list(
      scene = name, materials = ncol(scene$materials),
      "at that rank" = angle(nmf(scene$x, rank = ncol(scene$materials))),
      "rank found" = qb_rank(found), "at the rank found" = angle(found)
    )
  }, scenes(), names(scenes())))
}

# One cell is multiplied, and its uncertainty is not. Each of three cells takes its turn, and the
# table has the least cosine of any component to its match in the fit of the clean data.
if (wanted("outliers")) {
  air <- baltimore()
  set.seed(1)
  spoilt <- sample(length(air$x), 3)
  report("One wrong cell in Baltimore's air", lapply(list(NULL, 1), function(sigma) {
    components <- function(x) {
      qb_factors(nmf(x, family = "student", rank = 7, weights = 1 / air$sd^2, sigma = sigma))$v
    }
    clean <- components(air$x)
    least <- function(times) {
      min(vapply(spoilt, function(cell) {
        v <- components(replace(air$x, cell, times * air$x[cell]))
        min(asNamespace("quasibayes")$matched_cosines(clean, v))
      }, 0))
    }
    list(
      sigma = if (is.null(sigma)) "learnt" else "1", "10 times" = least(10),
      "100 times" = least(100)
    )
  }))
}

if (wanted("holes")) {
  tables <- list(
    state.x77 = state.x77, spam = as.matrix(classification("spam", standardise = FALSE)[-1])
  )
  report("RMSE in 5% of cells, in column standard deviations", Map(function(x, name, seeds) {
    errors <- vapply(seq_len(seeds), function(seed) {
      set.seed(seed)
      hidden <- runif(length(x)) < 0.05
      holed <- replace(x, hidden, NA)
      rmse <- function(filled) sqrt(mean(((filled - x) / apply(x, 2, sd)[col(x)])[hidden]^2))
      c(rmse(silently(fitted(qb_nmf(holed)))), rmse(colMeans(holed, na.rm = TRUE)[col(x)]))
    }, double(2))
    list(data = name, seeds = seeds, qb_nmf = mean(errors[1, ]), "column means" = mean(errors[2, ]))
  }, tables, names(tables), c(10, 1)))
}
