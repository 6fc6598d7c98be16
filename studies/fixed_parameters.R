# Fixed-parameter calibration of the 2PL with mirt: each year's anchors are held at their earlier
# estimates, while the new items and the cohort's mean and variance are estimated (Kim's MWU-MEM).
# Standard input has a JSON list of years, each with `items` and a matrix of `marks`. The output
# has each item's slope and intercept, and the last cohort's SD.
suppressMessages(library(mirt))
known <- list(a1 = c(), d = c())
for (year in jsonlite::fromJSON(file("stdin"), simplifyDataFrame = FALSE)) {
  marks <- year$marks
  colnames(marks) <- year$items
  # mirt refuses an item that everyone got right, or wrong. It gets a curve that says so.
  varies <- apply(marks, 2, var) > 0
  values <- mirt(marks[, varies], 1, "2PL", pars = "values")
  for (name in names(known)) {
    held <- values$name == name & values$item %in% names(known[[name]])
    values$value[held] <- as.numeric(known[[name]][values$item[held]])
    values$est[held] <- FALSE
  }
  values$est[values$name %in% c("MEAN_1", "COV_11")] <- any(held)
  fit <- suppressWarnings(mirt(marks[, varies], 1, "2PL", pars = values, verbose = FALSE))
  found <- coef(fit, simplify = TRUE)
  for (name in names(known)) known[[name]][rownames(found$items)] <- found$items[, name]
  for (item in setdiff(year$items, names(known$d))) {
    known$a1[item] <- 1
    known$d[item] <- qlogis((sum(marks[, item]) + 0.5) / (nrow(marks) + 1))
  }
}
cat(jsonlite::toJSON(list(a = as.list(known$a1), d = as.list(known$d), sd = sqrt(found$cov[1])),
                     auto_unbox = TRUE, digits = NA))
