# Installs quasibayes from this checkout into the user's library, with the packages that it lacks.
# The other scripts source it; `Rscript tools/install.R` runs it alone, with any flags for
# R CMD INSTALL.

use_own_library <- function() {
  path <- strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][1]
  dir.create(path, showWarnings = FALSE, recursive = TRUE)
  .libPaths(c(path, .libPaths()))
}

# The least version of each package that DESCRIPTION names in `fields`.
requirements <- function(fields) {
  entries <- trimws(unlist(strsplit(read.dcf("DESCRIPTION", fields), ",")))
  versions <- ifelse(grepl(">=", entries), gsub(".*>= *|\\)", "", entries), "0.0")
  stats::setNames(versions, sub("[ (].*", "", entries))
}

lacking <- function(required) {
  present <- function(package, version) {
    nzchar(system.file(package = package)) && utils::packageVersion(package) >= version
  }
  unique(names(required)[!mapply(present, names(required), required)])
}

# `also` names further packages to install.
install_dependencies <- function(also = character()) {
  # The first with Matrix 1.5. R CMD check lets DESCRIPTION name no patch level.
  oldest <- "4.2.2"
  if (getRversion() < oldest) stop("quasibayes needs R ", oldest, " or later.")
  use_own_library()
  Sys.setenv(MAKEFLAGS = Sys.getenv("MAKEFLAGS", "-j2"))
  # testthat needs fs, which would otherwise need the headers of a system library.
  Sys.setenv(USE_BUNDLED_LIBUV = "1")
  required <- requirements(c("Imports", "LinkingTo", "Suggests"))
  required[setdiff(also, names(required))] <- "0.0"
  required <- required[c(names(requirements(c("Imports", "LinkingTo"))), also)]
  wanted <- lacking(required)
  for (k in seq_along(wanted)) {
    if (!wanted[k] %in% lacking(required)) next
    message(sprintf("Installing %s, and what it needs (%d of %d)", wanted[k], k, length(wanted)))
    install_from_cran(wanted[k], required)
  }
}

# The compilers' output, thousands of lines, is shown only for a package that fails.
install_from_cran <- function(package, required) {
  logs <- tempfile()
  repos <- sub("@CRAN@", "https://cloud.r-project.org", getOption("repos"), fixed = TRUE)
  utils::install.packages(package, repos = repos, quiet = TRUE, keep_outputs = logs)
  if (!package %in% lacking(required)) {
    return(invisible())
  }
  for (log in lapply(dir(logs, full.names = TRUE), readLines)) {
    if (any(startsWith(log, "ERROR"))) writeLines(utils::tail(log, 40))
  }
  stop("Could not install ", package, call. = FALSE)
}

install_quasibayes <- function(also = character(), flags = character()) {
  install_dependencies(also)
  Sys.setenv(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep))
  message("Installing quasibayes, which takes a few minutes the first time")
  command <- c(shQuote(file.path(R.home("bin"), "R")), "CMD INSTALL", flags, ". 2>&1")
  output <- pipe(paste(command, collapse = " "), "r")
  log <- character()
  while (length(line <- readLines(output, 1)) > 0) {
    log <- c(log, line)
    if (grepl(" -c .* -o ", line)) message("  compiling part ", sum(grepl(" -c .* -o ", log)))
    if (grepl("^[*][*] (byte-compile|help)", line)) message(sub("^[*][*]", " ", line))
  }
  if (close(output) != 0) {
    writeLines(log)
    stop("Could not install quasibayes", call. = FALSE)
  }
}

if (sys.nframe() == 0) install_quasibayes(flags = commandArgs(TRUE))
