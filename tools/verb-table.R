# Prints which verbs each kind of fit answers, for docs/architecture.md.

library(quasibayes)
for (helper in c("fixtures", "fixtures-families", "verbs")) {
  source(file.path("tests", "testthat", sprintf("helper-%s.R", helper)))
}
table <- verb_table()
rows <- apply(cbind(sprintf("`%s`", names(verb_calls)), table), 1, paste, collapse = " | ")
header <- paste(c("verb", colnames(table)), collapse = " | ")
writeLines(c(sprintf("| %s |", header), paste0(strrep("|---", ncol(table) + 1), "|")))
writeLines(sprintf("| %s |", rows))
