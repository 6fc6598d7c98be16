# Rscript fit.R TASK FOLDER. Prints JSON.
suppressMessages(library(mirt))
arguments <- commandArgs(TRUE)
task <- arguments[1]
data <- as.matrix(read.csv(file.path(arguments[2], "correct.csv"), header = FALSE))

fit_2pl <- function() {
  items <- coef(mirt(data, 1, "2PL", verbose = FALSE), IRTpars = TRUE, simplify = TRUE)$items
  list(a = items[, "a"], b = items[, "b"])
}

fit_tam <- function() {
  fit <- TAM::tam.mml.2pl(data, verbose = FALSE, control = list(nodes = seq(-6, 6, len = 61)))
  list(a = fit$item_irt$alpha, b = fit$item_irt$beta)
}

# TAM's log-odds of a step are a * theta - xsi.
fit_gpcm <- function() {
  nodes <- seq(-6, 6, len = 61)
  fit <- TAM::tam.mml.2pl(data, irtmodel = "GPCM", verbose = FALSE, control = list(nodes = nodes))
  a <- fit$B[, 2, 1]
  item <- rep(seq_along(a), apply(data, 2, max))
  list(a = a, steps = lapply(split(fit$xsi$xsi / a[item], item), function(own) I(unname(own))))
}

fit_cllm <- function() {
  start <- mirt(data, 1, "CLL", pars = "values")
  start$est[start$name == "COV_11"] <- TRUE
  found <- coef(mirt(data, 1, "CLL", pars = start, verbose = FALSE), simplify = TRUE)
  list(b = found$items[, 1], sd = sqrt(found$cov[1]))
}

# Model 4 is a 5PL with its asymptotes fixed, a column for each item and count, and one slope and
# intercept for each item.
fit_lpe <- function() {
  item <- scan(file.path(arguments[2], "item.csv"), quiet = TRUE)
  two_outcomes <- list(customK = rep(2, ncol(data)))  # even where everyone was right
  start <- mirt(data, 1, "5PL", pars = "values", technical = two_outcomes)
  start$est[start$name %in% c("g", "u")] <- FALSE
  shared <- c(split(start$parnum[start$name == "a1"], item), split(start$parnum[start$name == "d"], item))
  for (numbers in shared) start$value[numbers] <- mean(start$value[numbers])
  exponent <- start$name == "logS"
  start$prior.type[exponent] <- "norm"
  start$prior_1[exponent] <- 0
  start$prior_2[exponent] <- 1
  fit <- mirt(data, 1, "5PL", pars = start, constrain = unname(shared), technical = two_outcomes, verbose = FALSE)
  items <- coef(fit, simplify = TRUE)$items
  list(a = items[, "a1"], b = -items[, "d"] / items[, "a1"], xi = exp(items[, "logS"]))
}

work <- list("R mirt" = fit_2pl, TAM = fit_tam, gpcm = fit_gpcm, cllm = fit_cllm, lpe = fit_lpe)[[task]]
seconds <- system.time(found <- work())[["elapsed"]]
if (seconds < 5) seconds <- min(seconds, system.time(work())[["elapsed"]])
cat(jsonlite::toJSON(c(list(seconds = seconds), lapply(found, unname)), digits = NA, auto_unbox = TRUE))
