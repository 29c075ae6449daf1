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
  oldest <- requirements("Depends")[["R"]]
  if (getRversion() < oldest) stop("quasibayes needs R ", oldest, " or later.")
  use_own_library()
  Sys.setenv(MAKEFLAGS = Sys.getenv("MAKEFLAGS", "-j2"))
  # testthat needs fs, which would otherwise need the headers of a system library.
  Sys.setenv(USE_BUNDLED_LIBUV = "1")
  required <- requirements(c("Imports", "LinkingTo", "Suggests"))
  required[setdiff(also, names(required))] <- "0.0"
  required <- required[c(names(requirements(c("Imports", "LinkingTo"))), also)]
  if (length(lacking(required)) > 0) {
    repos <- sub("@CRAN@", "https://cloud.r-project.org", getOption("repos"), fixed = TRUE)
    utils::install.packages(lacking(required), repos = repos)
  }
  if (length(lacking(required)) > 0) stop("Could not install ", toString(lacking(required)))
}

install_quasibayes <- function(also = character(), flags = character()) {
  install_dependencies(also)
  Sys.setenv(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep))
  status <- system2(file.path(R.home("bin"), "R"), c("CMD", "INSTALL", flags, "."))
  if (status != 0) stop("Could not install quasibayes")
}

if (sys.nframe() == 0) install_quasibayes(flags = commandArgs(TRUE))
