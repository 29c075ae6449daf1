test_that("files as people save them give the clean result, or an error that names the cause", {
  skip_if_not_installed("data.table")
  table <- sales_table()
  verbs <- briefly(table_verbs(table))
  clean <- lapply(verbs, function(verb) briefly(verb(table)))
  readers <- list(
    text = function(lines) read.csv(text = lines),
    factors = function(lines) read.csv(text = lines, stringsAsFactors = TRUE),
    fread = function(lines) data.table::fread(text = lines, data.table = FALSE)
  )
  forms <- saved_forms(table)
  for (form in names(forms)) {
    for (reader in names(readers)) {
      read <- readers[[reader]](forms[[form]]$lines)
      outcomes <- mapply(saved_outcome, verbs, list(read), clean, forms[form])
      wrong <- outcomes[!outcomes %in% c("clean", "named", if (form == "padded") "warned")]
      expect_identical(paste(names(wrong), wrong), character(), label = paste(form, "by", reader))
      if (form == "plain" && reader == "fread") expect_setequal(outcomes, "clean")
    }
  }
})
