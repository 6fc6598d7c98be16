# Rscript score.R PORT: plumber and mirt scoring 59 responses. mirt has no scheduled counts, so it
# is given the lighter job of a 2PL.
suppressMessages(library(mirt))
set.seed(1)
model <- mirt(simdata(rep(1, 59), rnorm(59), 500, "2PL"), 1, verbose = FALSE)
score <- function(req) {
  found <- fscores(model, response.pattern = as.integer(req$body$responses$correct))
  list(theta = found[1], se = found[2])
}
api <- plumber::pr_post(plumber::pr(), "/score", score)
plumber::pr_run(api, host = "127.0.0.1", port = as.integer(commandArgs(TRUE)[1]), docs = FALSE, quiet = TRUE)
