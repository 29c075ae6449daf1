# Hides most of a volcano, completes it, and saves a picture as volcano.png.

source(file.path("tools", "install.R"))
install_quasibayes()
library(quasibayes)

set.seed(1)
hidden <- runif(length(volcano)) < 0.7
heights <- replace(volcano, hidden, NA)
fit <- qb_complete(heights)

cells <- predict(fit, arrayInd(seq_along(volcano), dim(volcano)), "prediction", level = 0.9)
inside <- cells$lwr <= volcano & volcano <= cells$upr
error <- sqrt(mean((cells$fit - volcano)[hidden]^2))
cat(
  sprintf("\nHidden:   %.0f%% of %d heights\n", 100 * mean(hidden), length(volcano)),
  sprintf("Error:    %.2f m (RMSE of the hidden heights)\n", error),
  sprintf("Coverage: %.1f%% of them are in their 90%% intervals\n", 100 * mean(inside[hidden])),
  sep = ""
)

panel <- function(values, title, limits = range(volcano, cells$fit), palette = "viridis") {
  image(matrix(values, nrow(volcano)), zlim = limits, col = hcl.colors(64, palette), axes = FALSE)
  title(title)
  mtext(sprintf("%.1f m (dark) to %.1f m (light)", limits[1], limits[2]), 1, 0.5, cex = 0.8)
}
png("volcano.png", width = 1400, height = 330, res = 120)
par(mfrow = c(1, 4), mar = c(2, 0.5, 2.5, 0.5))
panel(volcano, "Truth")
panel(heights, "Data")
panel(cells$fit, "Fit")
panel(cells$se, "Uncertainty (sd)", range(cells$se), "inferno")
invisible(dev.off())
cat("Picture:  volcano.png\n")
