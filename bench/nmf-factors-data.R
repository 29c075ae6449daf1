# The real and published data of bench/nmf-factors.R. Rows are samples.

# For repositories with no branch "master", which github_file() assumes.
github_url <- function(repository, commit, path) {
  file.path("https://raw.githubusercontent.com", repository, commit, path)
}

# A table whose first two columns give the substitution and its context.
by_mutation <- function(file) {
  table <- read.csv(file, check.names = FALSE)
  `rownames<-`(as.matrix(table[-(1:2)]), paste(table[[1]], table[[2]]))
}

# Jiang, Wu and Rozen's 900 synthetic tumours of nine types, and the signatures each type may have.
synthetic_tumours <- function() {
  cached("attribution", function() {
    file <- function(name) {
      github_file("Rozen-Lab/sig_attribution_paper_code", file.path("synthetic_data/SBS", name))
    }
    counts <- t(by_mutation(file("ground.truth.syn.catalog.csv")))
    signatures <- by_mutation(file("ground.truth.sigs.csv"))
    by_tumour <- function(name) {
      table <- read.csv(file(name), row.names = 1, check.names = FALSE)
      full <- matrix(0, nrow(counts), ncol(signatures), dimnames = dimnames(counts %*% signatures))
      full[, rownames(table)] <- t(table[rownames(counts)])
      full
    }
    type <- sub("::.*", "", rownames(counts))
    list(
      counts = counts, signatures = signatures,
      exposures = by_tumour("ground.truth.syn.exposures.csv"), type = type,
      allowed = rowsum(by_tumour("sig_universe_mask.csv"), type) > 0
    )
  })
}

# The first 60 breast tumours of the PCAWG consortium. Mutations are named as cosmicsig names them.
breast_tumours <- function() {
  cached("breast", function() {
    x <- t(by_mutation(github_file("steverozen/PCAWG7", "data-raw/spectra/WGS_PCAWG.96.csv")))
    colnames(x) <- sub("^.>(.) (...)$", "\\2\\1", colnames(x))
    head(x[startsWith(rownames(x), "Breast-AdenoCA"), ], 60)
  })
}

# Three synthetic catalogues of SynSigGen, with the signatures that made them.
discovery_catalogues <- function() {
  cached("discovery", function() {
    folders <- c(
      kidney_ovary = "syn.3.5.40.rcc.and.ovary", many_types = "syn.many.types",
      thirty = "syn.30.random.sigs"
    )
    lapply(folders, function(folder) {
      read <- function(name) {
        by_mutation(github_url(
          "steverozen/SynSigGen", "a5e55f6dcc079b02353c9b59475460b90e30c584",
          file.path("data-raw/long.test.regression.data", folder, "sp.sp", name)
        ))
      }
      list(
        counts = t(read("ground.truth.syn.catalog.csv")),
        signatures = read("ground.truth.syn.sigs.csv")
      )
    })
  })
}

# Three cell lines, each sequenced by two protocols (Tian and others 2019), on 1,000 variable genes.
cell_lines <- function() {
  cached("cells", function() {
    protocols <- c("sc_celseq2", "sc_dropseq")
    read <- function(part) {
      lapply(paste0("data/csv/", protocols, ".", part, ".csv.gz"), function(path) {
        read.csv(github_file("LuyiTian/sc_mixology", path))
      })
    }
    tables <- read("count")
    genes <- intersect(rownames(tables[[1]]), rownames(tables[[2]]))
    counts <- do.call(rbind, lapply(tables, function(table) t(table[genes, ])))
    spread <- apply(log1p(1e4 * proportions(counts, 1)), 2, var)
    list(
      counts = counts[, order(-spread)[1:1000]],
      line = unlist(lapply(read("metadata"), `[[`, "cell_line_demuxlet")),
      batch = rep(protocols, lengths(tables))
    )
  })
}

# 2,000 pixels each of the images Samson and Jasper Ridge, and the mean spectrum of each material.
scenes <- function() {
  cached("scenes", function() {
    read <- function(name) {
      path <- paste0("real_data/", name, ".mat")
      R.matlab::readMat(github_file("ricardoborsoi/MUA_SparseUnmixing", path))
    }
    scene <- function(pixels, name) {
      spectra <- read(paste0("spectral_library_", name))
      list(
        x = t(pixels[, sample(ncol(pixels), 2000)]),
        materials = sapply(spectra[startsWith(names(spectra), "lib")], rowMeans)
      )
    }
    withr::with_seed(1, list(
      samson = scene(read("samson_1")$V, "samson"),
      jasper = scene(read("jasperRidge2_R198")$Y / 5000, "jasperRidge")
    ))
  })
}

# The US EPA's air samples from Baltimore, with each value's uncertainty. The total mass is left
# out, and so is organic matter, which is a multiple of organic carbon.
baltimore <- function() {
  cached("baltimore", function() {
    lapply(c(x = "con", sd = "unc"), function(part) {
      table <- read.delim(check.names = FALSE, github_url(
        "quanted/esat", "82d25373bf90473b2d4bee10a48aad66bf443a13",
        paste0("data/Dataset-Baltimore_", part, ".txt")
      ))
      as.matrix(table[table$Date != "", setdiff(names(table), c("Date", "PM2.5", "OM"))])
    })
  })
}
