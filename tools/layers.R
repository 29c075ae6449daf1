# Holds R/ to its layers, and each family's formulas to its own files. tools/lint runs it.

# A file's layer is the start of its name. It may call its own layer and those before it.
layers <- list(
  c("RcppExports", "base"), "input", "posterior", "family", "prior", "data", "run", "engine",
  "factor", "parametric", "linear", "loss",
  c("glm", "sparse", "model", "mixture", "imputer", "effect"),
  c("learn", "certify", "aggregate"), "verb", "package"
)

files <- list.files("R", full.names = TRUE)
prefixes <- sub("[-.].*", "", basename(files))
depths <- rep(seq_along(layers), lengths(layers))[match(prefixes, unlist(layers))]
faults <- sprintf("%s is in no layer", files[is.na(depths)])

is_definition <- function(code) {
  is.call(code) && identical(code[[1]], quote(`<-`)) && is.name(code[[2]])
}

code <- lapply(files, function(file) as.list(parse(file, keep.source = FALSE)))
defined <- lapply(code, function(all) vapply(Filter(is_definition, all), \(x) deparse(x[[2]]), ""))
homes <- stats::setNames(rep(seq_along(files), lengths(defined)), unlist(defined))
# R would keep the last of them, without a word.
faults <- c(faults, sprintf("%s is defined twice", names(homes)[duplicated(names(homes))]))

for (k in seq_along(files)) {
  used <- unlist(lapply(code[[k]], function(part) {
    codetools::findGlobals(as.function(list(if (is_definition(part)) part[[3]] else part)))
  }))
  used <- intersect(used, names(homes))
  upward <- used[which(depths[homes[used]] > depths[k])]
  faults <- c(faults, sprintf("%s calls %s, of %s", files[k], upward, files[homes[upward]]))
}

# A test of which family, loss or kind of factor fit is at hand.
names <- paste0(
  '"(gaussian|student|binomial|ordinal|poisson|negative_binomial|itakura_saito|implicit|Gamma|',
  'logit|probit|zero_one|hinge|auc|quantile|squared|absolute)"'
)
branches <- paste(
  paste0("(==|!=|%in%) *(c[(])?", names), paste0("identical[(].*", names), "families[$]",
  "switch[(][^,]*(family|loss)", "is[.]null[(][a-z$]*settings[$]family[)]", "[$]engine *(==|%in%)",
  'inherits[(].*"qb_(clicks|nmf|completion|tensor)"',
  sep = "|"
)
most_branches <- 15
excused <- 0
# The migrations read layouts in which the family was spelt in several ways.
for (file in files[!prefixes %in% c("family", "loss") & !grepl("format", files)]) {
  lines <- readLines(file)
  found <- which(grepl(branches, lines) & !grepl("^ *#", lines))
  reasoned <- grepl("# family: ", paste(lines[found], lines[pmax(found - 1, 1)]))
  excused <- excused + sum(reasoned)
  faults <- c(faults, sprintf("%s:%d branches on a family", file, found[!reasoned]))
}
cat(sprintf("%d branches on a family have a reason, in a comment `# family: `.\n", excused))
if (excused > most_branches) faults <- c(faults, paste("That is more than", most_branches))
writeLines(faults)
quit(status = as.integer(length(faults) > 0))
