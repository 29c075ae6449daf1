plotted_fits <- function() {
  withr::local_seed(1)
  brief <- function(...) qb_control(seed = 1, progress = FALSE, ...)
  named <- `dimnames<-`(volcano[1:20 * 4, 1:12 * 5], list(state.name[1:20], month.name))
  holed <- replace(named, c(5, 30, 77), NA)
  x <- matrix(rnorm(300), 60, dimnames = list(NULL, letters[1:5]))
  y <- 2 * x[, 1] + sin(2 * x[, 2]) + rnorm(60, sd = 0.3)
  line <- qb_glm(mpg ~ wt + hp, mtcars, alpha = "auto")
  completed <- qb_complete(holed)
  list(
    completed, qb_complete(holed, "gibbs", control = brief(iterations = 40)),
    qb_complete(holed, alpha = "auto"), qb_nmf(named, rank = 3, alpha = "auto"),
    qb_nmf(named, "gibbs", rank = 2, control = brief(iterations = 40)),
    qb_complete(holed, ordered = FALSE), qb_complete(UCBAdmissions + 0, ordered = 3),
    qb_effect(weight ~ Chick + Time, ChickWeight, Diet == 3 & Time > 10),
    qb_impute(airquality[1:60, 1:4], 2), qb_complete(HairEyeColor + 0), line,
    qb_calibrate(qb_glm(mag ~ depth, quakes), "depth", resamples = 80),
    qb_glm(mpg ~ wt, mtcars, method = "mcmc", control = brief(iterations = 40)),
    qb_glm(mpg ~ wt, mtcars, method = "smc", control = brief(iterations = 100)),
    qb_model(function(p) -sum(p^2), start = c(0, 0)), qb_learn(am ~ wt, mtcars),
    qb_sparse(x, y, control = brief(iterations = 100)),
    qb_sparse(x, y, shape = "additive", control = brief(iterations = 100)),
    qb_imputer(airquality[1:60, 1:4]), qb_mixture(faithful), qb_aggregate(x, y),
    qb_validate(completed), qb_validate(completed, ranks = 1:2),
    qb_rate_study(rnorm, mean, c(10, 20, 40), runs = 3, risk = function(sim, fit) fit^2)
  )
}

plot_method <- function(fit) Find(function(class) class %in% plotted_classes(), class(fit))

plotted_classes <- function() {
  setdiff(sub("^plot[.]", "", ls(asNamespace("quasibayes"), pattern = "^plot[.]")), "qb_fit")
}

plot_types <- function(fit) {
  types <- eval(formals(getS3method("plot", plot_method(fit)))$type)
  c(types %||% NA, if (!is.null(fit$tempering)) "tempering")
}

# The settings that a plot changed, or NULL if this fit has no such plot.
changed_settings <- function(fit, type, settings) {
  withr::local_pdf(NULL, width = 12, height = 12)
  par(settings)
  plot.new()
  before <- par(no.readonly = TRUE)
  drawn <- tryCatch(
    quietly(if (is.na(type)) plot(fit) else plot(fit, type = type)),
    qb_error = identity
  )
  if (inherits(drawn, "qb_error")) {
    return(NULL)
  }
  after <- par(no.readonly = TRUE)
  changed <- names(before)[!mapply(function(a, b) isTRUE(all.equal(a, b)), before, after)]
  setdiff(changed, c("usr", "xaxp", "yaxp", "xlog", "ylog"))
}

test_that("every plot leaves par() as it found it", {
  fits <- suppressWarnings(suppressMessages(plotted_fits()))
  expect_setequal(vapply(fits, plot_method, ""), plotted_classes())
  styles <- list(
    list(cex = 1.3, mex = 0.8, mar = c(4, 5, 3, 2), mgp = c(2, 0.5, 0), las = 1, oma = rep(1, 4)),
    list(mfrow = c(1, 1), cex = 0.7)
  )
  drawn <- wanted <- character()
  for (fit in fits) {
    for (type in plot_types(fit)) {
      label <- paste(plot_method(fit), type)
      wanted <- union(wanted, label)
      for (settings in styles) {
        changed <- changed_settings(fit, type, settings)
        if (is.null(changed)) next
        drawn <- union(drawn, label)
        expect_identical(changed, character(), label = label)
      }
    }
  }
  expect_setequal(drawn, wanted)
})
