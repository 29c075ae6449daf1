air <- transform(airquality[1:80, 1:4], sky = c("clear", "dull", "", "clear"))
air_tables <- withr::with_seed(1, qb_impute(air, 5))

test_that("the tables are a list that with() analyses, and that can be cut", {
  power <- 2
  fits <- with(air_tables, lm(Ozone ~ I(Temp^power)))
  expect_identical(coef(fits[[3]]), coef(lm(Ozone ~ I(Temp^power), air_tables[[3]])))
  expect_output(print(air_tables[2:3]), paste("2 random tables.*", sum(is.na(air)) + 20, "holes"))
  expect_identical(nrow(do.call(rbind, Map(cbind, c(list(air), air_tables), .imp = 0:5))), 480L)
})

test_that("the long form has NA in every hole that was filled, and nothing else changed", {
  long <- as.data.frame(air_tables)
  expect_identical(long[1:2], data.frame(.imp = rep(0:5, each = 80), .id = rep(1:80, 6)))
  part <- function(k) `rownames<-`(long[long$.imp == k, -(1:2)], NULL)
  expect_equal(
    part(0), transform(air, sky = replace(sky, sky == "", NA)), ignore_attr = "row.names"
  )
  expect_equal(part(4), air_tables[[4]], ignore_attr = "row.names")
  expect_error(as.data.frame(qb_impute(cbind(air, .imp = 1), 2)), ".imp")
})

test_that("mice pools the analyses, and gives the tables back", {
  skip_if_not_installed("mice")
  fits <- with(air_tables, lm(Ozone ~ Temp))
  expect_equal(mice::pool(fits)$pooled$estimate, unname(rowMeans(sapply(fits, coef))))
  mids <- suppressWarnings(mice::as.mids(as.data.frame(air_tables)))
  expect_equal(mice::complete(mids, 2), air_tables[[2]], ignore_attr = "row.names")
})

test_that("qb_glm() pools the posteriors by Rubin's rules", {
  pooled <- qb_glm(Ozone ~ Temp + sky, air_tables, weights = Wind)
  each <- lapply(air_tables, function(table) qb_glm(Ozone ~ Temp + sky, table, weights = Wind))
  means <- sapply(each, coef)
  expect_equal(coef(pooled), rowMeans(means))
  expect_equal(vcov(pooled), Reduce(`+`, lapply(each, vcov)) / 5 + 1.2 * cov(t(means)))
  expect_close(sigma(pooled), mean(sapply(each, sigma)), 0.02)
  expect_output(print(summary(pooled)), "pooled over 5 random tables")
  for (verb in c(qb_evidence, loo::loo, function(fit) qb_calibrate(fit, "Temp"))) {
    expect_error(verb(pooled), "pools 5 random tables")
  }
  expect_named(coef(update(pooled, . ~ Temp)), c("(Intercept)", "Temp"))
  expect_error(qb_glm(Ozone ~ Temp, air_tables[1]), "at least two")
})

test_that("a sampler's draws and a family's parameters are pooled, and a basis is shared", {
  withr::local_seed(1)
  fits <- lapply(c("vb", "mcmc"), function(method) {
    quietly(qb_glm(Ozone ~ scale(Solar.R), air_tables, "negative_binomial", method))
  })
  expect_close(diag(vcov(fits[[2]])) / diag(vcov(fits[[1]])), c(1, 1), 0.25)
  expect_close(summary(fits[[2]])$family$mean, summary(fits[[1]])$family$mean, 0.05)
  new <- data.frame(Solar.R = c(50, 300))
  curves <- sapply(air_tables, function(table) predict(lm(Ozone ~ poly(Solar.R, 2), table), new))
  pooled <- qb_glm(Ozone ~ poly(Solar.R, 2), air_tables)
  expect_close(predict(pooled, new), rowMeans(curves), 0.01)
})

test_that("the plots set the drawn values beside the observed", {
  local_null_device()
  drawn <- plot(air_tables)
  expect_named(drawn, c("Ozone", "sky", "Solar.R"))
  expect_equal(drawn$Ozone$value[drawn$Ozone$table == 2], air_tables[[2]]$Ozone[is.na(air$Ozone)])
  points <- plot(air_tables, against = "Temp", columns = c("Ozone", "sky"))$Ozone
  expect_equal(points$against, air$Temp[points$row])
  line <- data.frame(noise = cos(1:60 * 7), x = 1:60 / 7, y = replace(1:60 / 7, 1:9 * 5, NA))
  points <- plot(withr::with_seed(1, qb_impute(line, 2)), "against")$y
  expect_equal(points$against, line$x[points$row])
  expect_error(plot(air_tables, columns = "Wind"), "no hole in a column Wind")
})

test_that("the slips of a user of mice are refused with the way forward", {
  expect_error(lm(Ozone ~ Temp, air_tables), "5 tables")
  expect_error(qb_impute(air, m = 5), "as `times`")
  expect_error(qb_impute(qb_imputer(air), air), "newdata = rows")
  expect_equal(
    coef(qb_glm(Ozone ~ Temp, lapply(air_tables, identity))), coef(qb_glm(Ozone ~ Temp, air_tables))
  )
})

test_that("a grouped tibble's groups follow its fillings", {
  skip_if_not_installed("dplyr")
  filled <- qb_impute(dplyr::group_by(transform(air, sky = replace(sky, sky == "", NA)), sky))
  expect_identical(dplyr::group_size(filled), as.vector(table(filled$sky)))
})

test_that("columns that were added, dropped or moved keep their own holes", {
  local_null_device()
  tables <- air_tables
  tables[] <- lapply(tables, function(table) {
    transform(table[c("Wind", "Ozone")], calm = 1 / Wind, root = sqrt(Ozone))
  })
  holes <- which(is.na(air$Ozone))
  long <- as.data.frame(tables)[1:80, -(1:2)]
  expect_identical(
    lapply(long, function(column) which(is.na(column))),
    list(Wind = integer(), Ozone = holes, calm = integer(), root = holes)
  )
  expect_output(print(tables), paste(2 * length(holes), 'holes, in "Ozone", "root"'))
  points <- plot(tables, against = "calm")$Ozone
  expect_equal(points$against, 1 / air$Wind[points$row])
})

test_that("an imputer's plot counts an outlier as neither observed nor imputed", {
  local_null_device()
  imputer <- quietly(qb_imputer(transform(air, Wind = replace(Wind, 3, 1e6)), "covariance"))
  shares <- plot(imputer, "values", columns = "Wind")$Wind
  expect_equal(rowSums(shares), c(Observed = 1, Imputed = 0))
})

test_that("the long form blanks the right cells after rows are sorted or dropped", {
  withr::local_seed(1)
  table <- data.frame(x = rnorm(40), y = replace(rnorm(40), 1:8, NA))
  tables <- quietly(qb_impute(table, times = 6))
  for (rows in list(40:1, 5:30)) {
    moved <- tables
    moved[] <- lapply(tables, function(own) own[rows, ])
    long <- as.data.frame(moved)
    expect_equal(long$y[long$.imp == 0], table$y[rows])
  }
})
