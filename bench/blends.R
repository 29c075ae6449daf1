# Blends of simple forecasts, beside their plain mean and the best of them in hindsight.

source(file.path("bench", "tools.R"))

rmse <- function(forecast, y) sqrt(mean((forecast - y)^2))

# The last third is scored: by the weights that the rest left, and by updating after each row.
compared <- function(name, forecasts, y) {
  late <- seq_along(y) > 2 / 3 * length(y)
  early <- qb_aggregate(forecasts[!late, ], y[!late], series = TRUE)
  list(
    series = name, "last weights" = rmse(predict(early, forecasts[late, ]), y[late]),
    updated = rmse(fitted(qb_aggregate(forecasts[late, ], y[late], start = early)), y[late]),
    "plain mean" = rmse(rowMeans(forecasts[late, ]), y[late]),
    "best candidate" = min(apply(forecasts[late, ], 2, rmse, y[late]))
  )
}

demand <- embed(forecast::taylor, 673)
before <- function(steps) demand[, 1 + steps]
electricity <- compared("taylor", cbind(
  day = before(48), week = before(336), fortnight = before(672),
  scaled = before(336) * before(48) / before(384)
), demand[, 1])

series <- list(
  AirPassengers = AirPassengers, co2 = co2, nottem = nottem, UKgas = UKgas,
  UKDriverDeaths = UKDriverDeaths, sunspot.month = sunspot.month, gas = forecast::gas,
  wineind = forecast::wineind
)
report("RMSE", c(list(electricity), Map(function(x, name) {
  season <- frequency(x)
  lags <- embed(c(x), season + 2)
  compared(name, cbind(
    last = lags[, 2], season = lags[, season + 1], level = rowMeans(lags[, 1 + seq_len(season)]),
    drift = lags[, season + 1] + lags[, 2] - lags[, season + 2]
  ), lags[, 1])
}, series, names(series))))
