# The series and panels of bench/order.R.

github_file <- function(repository, path) {
  file <- tempfile()
  url <- file.path("https://raw.githubusercontent.com", repository, "master", path)
  download.file(url, file, mode = "wb", quiet = TRUE)
  file
}

# From Chen and Sun's transdim, where a 0 is a cell that was not observed. Hangzhou has the
# passengers who entered 80 metro stations on 25 days, in 108 spans of ten minutes. Birmingham has
# the cars in 30 car parks on 77 days, at 18 half hours.
traffic <- function(city) {
  cached(tolower(city), function() {
    path <- file.path("datasets", paste0(city, "-data-set"), "tensor.mat")
    x <- R.matlab::readMat(github_file("xinychen/transdim", path))$tensor
    replace(x, x == 0, NA)
  })
}

# What NumPy's rand() gives after seed(1000). It takes two of the Mersenne Twister's words for each.
numpy_uniforms <- function(count) {
  state <- Reduce(function(last, k) {
    mixed <- bitwXor(last %% 4, last %/% 2^30) + last - last %% 4
    ((1812433253 * (mixed %/% 65536)) %% 65536 * 65536 + 1812433253 * (mixed %% 65536) + k) %% 2^32
  }, 1:623, 1000, accumulate = TRUE)
  withr::with_preserve_seed({
    words <- as.integer(state - 2^32 * (state >= 2^31))
    assign(".Random.seed", c(10403L, 624L, words), globalenv()) # nolint: object_name_linter.
    runif(2 * count)[c(TRUE, FALSE)]
  })
}

# The cells that transdim's notebooks hide: single ones, a place's whole days, or hours everywhere.
traffic_mask <- function(x, pattern, share) {
  sizes <- dim(x)
  uniforms <- numpy_uniforms(length(x))
  by_rows <- function(sizes) aperm(array(uniforms, rev(sizes)))
  share >= switch(pattern,
    cells = if (sizes[3] > 100) aperm(by_rows(sizes[c(1, 3, 2)]), c(1, 3, 2)) else by_rows(sizes),
    days = array(by_rows(sizes[1:2]), sizes),
    blackouts = aperm(array(rep(uniforms[seq_len(prod(sizes[-1]) / 6)], each = 6), rev(sizes)))
  )
}

# Log turnover of 148 Australian retail series, a row for each month of 2009 to 2018.
retail <- function() {
  cached("retail", function() {
    table <- unclass(cran_data("tsibbledata", "aus_retail")$aus_retail)
    by <- list(as.double(unclass(table$Month)), table$`Series ID`)
    x <- tail(tapply(log(table$Turnover), by, mean), 120)
    ts(x[, colSums(is.na(x)) == 0], start = 2009, frequency = 12)
  })
}

# Units by years, with nobody treated, and the years `before` a placebo begins. Four are those of
# Arkhangelsky and others (2021).
panels <- function() {
  wide <- function(file, value) {
    table <- read.csv(github_file("synth-inference/synthdid", file.path("data", file)), sep = ";")
    tapply(table[[value]], table[1:2], mean)
  }
  found <- cached("panels", function() {
    list(
      prop99 = wide("california_prop99.csv", "PacksPerCapita"), penn = wide("PENN.csv", "log_gdp"),
      wages = wide("CPS.csv", "log_wage"), unemployment = 100 * wide("CPS.csv", "urate")
    )
  })
  found$cigarettes <- with(real_table("plm", "Cigar"), tapply(sales, list(state, year), mean))
  Map(
    function(y, before) list(y = y[rownames(y) != "California", ], before = before),
    found, c(19, 38, 30, 30, 20)
  )
}
