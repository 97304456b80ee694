# Fitting a model again in R, from the rows that Python was given.

formula_functions <- list2env(list(bs = splines::bs, ns = splines::ns), parent = asNamespace("stats"))

# A variable, from the rows where its own columns are present: poly() refuses any others.
# A transform learns from each row as often as `copies` says.
compute <- function(variable, columns, copies = NULL) {
  used <- lapply(columns[all.vars(variable)], as_column)
  whole <- do.call(complete.cases, used)
  rows <- rep(which(whole), if (is.null(copies)) 1 else copies[whole])
  value <- eval(variable, lapply(used, `[`, rows), formula_functions)
  at <- match(seq_along(whole), rows)
  # Without names, the columns of a matrix are numbered, as ours are.
  if (is.matrix(value)) unname(value[at, , drop = FALSE]) else value[at]
}

# The training rows: the predictors `x`, or the `design` that R builds them from.
training_rows <- function(labels, codes, x, design) {
  y <- factor(labels[codes]) # in R's own order: answers are matched by label
  if (is.null(design)) {
    colnames(x) <- paste0("x", seq_len(ncol(x)))
    return(list(x = x, y = y))
  }
  variables <- lapply(design$variables, to_call)
  data <- data.frame(y = y)
  for (v in names(variables)) data[[v]] <- compute(variables[[v]], design$columns, design$copies)
  formula <- reformulate(design$terms, "y")
  complete <- na.omit(data)
  list(x = model.matrix(formula, complete)[, -1, drop = FALSE], y = complete$y,
       formula = formula, data = data, complete = complete,
       code = paste(names(variables), "<-", vapply(variables, deparse1, "")))
}

# The latest fits, so that more rows can be scored without fitting again.
kept <- new.env()
kept$fits <- list()

keep_fit <- function(token, score, columns) {
  kept$fits[[token]] <- list(score = score, columns = columns)
  kept$fits <- utils::tail(kept$fits, 8)
}

score_kept <- function(token, x) {
  fit <- kept$fits[[token]]
  if (is.null(fit)) stop("the fit is no longer in R")
  fit$score(structure(x, dimnames = list(NULL, fit$columns)))
}

# What a MASS fit holds. Both models' covariances are given in a form free of arbitrary signs.
mass_parameters <- function(fit) {
  found <- list(classes = rownames(fit$means), names = colnames(fit$means), nobs = fit$N,
                counts = as.vector(fit$counts), prior = as.vector(fit$prior), means = fit$means)
  if (inherits(fit, "lda")) return(c(found, list(scaling = fit$scaling, svd = fit$svd)))
  p <- ncol(fit$means)
  inverses <- lapply(seq_along(fit$prior), function(k) solve(matrix(fit$scaling[, , k], p), tol = 0))
  c(found, list(ldet = fit$ldet, whiteners = fit$scaling,
                covariances = do.call(rbind, lapply(inverses, crossprod))))
}

mass_predictions <- function(fit, rows, rule) {
  set.seed(1) # near-ties are broken at random
  found <- do.call(predict, c(list(fit, rows), rule))
  if (inherits(fit, "lda") && identical(rule$method, "predictive"))
    found <- without_underflow(found, fit, rows, if (is.null(rule$prior)) fit$prior else rule$prior)
  list(posterior = found$posterior, class = as_codes(found$class), scores = found$x)
}

# Far from every class, MASS's predictive densities underflow. Those rows are worked out in logarithms.
without_underflow <- function(found, fit, rows, prior) {
  freedom <- fit$N - length(prior)
  scores <- predict(fit, rows, prior = prior)$x * sqrt(fit$N / freedom)
  centroids <- sweep(fit$means, 2, drop(prior %*% fit$means)) %*% fit$scaling
  log_density <- function(k) {
    precision <- fit$counts[[k]] / (fit$counts[[k]] + 1)
    squared <- rowSums(sweep(scores, 2, centroids[k, ])^2)
    log(prior[[k]]) + ncol(fit$means) / 2 * log(precision) - (freedom + 1) / 2 * log1p(precision * squared / fit$N)
  }
  logs <- matrix(vapply(seq_along(prior), log_density, numeric(nrow(scores))), nrow(scores))
  lost <- which(rowSums(is.finite(logs) & logs < log(1e-290)) > 0)
  best <- max.col(logs[lost, , drop = FALSE], "first")
  densities <- exp(logs[lost, , drop = FALSE] - logs[cbind(lost, best)])
  found$posterior[lost, ] <- densities / rowSums(densities)
  found$class[lost] <- levels(found$class)[best]
  found
}

# Fit MASS's lda or qda, after any `pca`. `rows` are predictors to score, in place of the training rows.
refit_mass <- function(token, model, labels, codes, x, design, weights, prior, options, seed, rows,
                       rule, loo, again, tables, pca) {
  training <- training_rows(labels, codes, x, design)
  x <- training$x
  y <- training$y
  data <- training$data
  in_order <- function(values) values[match(levels(y), labels)]
  prior <- in_order(prior)
  rule$prior <- in_order(rule$prior)
  if (!is.null(rows)) colnames(rows) <- colnames(x)
  if (is.null(rows)) rows <- if (is.null(design) || !is.null(pca)) x else training$complete
  first <- seq_along(y)
  if (!is.null(weights)) { # MASS ignores `weights =`, so rows are repeated instead
    copies <- rep(first, weights)
    first <- match(first, copies)
    x <- x[copies, , drop = FALSE]
    y <- y[copies]
    data <- training$complete[copies, ]
  }
  if (!is.null(pca)) {
    found <- refit_components(token, model, x, y, pca, prior, options, rows, rule, if (loo) first)
    found$code <- c(training$code, found$code)
    return(found)
  }
  inputs <- if (is.null(design)) alist(x, y) else list(training$formula, quote(data))
  fitter <- call("::", quote(MASS), as.name(model))
  request <- as.call(c(fitter, inputs, if (!is.null(prior)) alist(prior = prior), options))
  set.seed(seed)
  fit <- eval(request)
  found <- c(mass_parameters(fit), mass_predictions(fit, rows, rule))
  keep_fit(token, on_predictors(fit, rule), colnames(x))
  found$code <- c(training$code, paste("fit <-", deparse1(request)),
                  deparse1(as.call(c(quote(predict), quote(fit), quote(rows), rule))))
  if (tables) {
    found$tables <- canonical_tables(x, y)
    found$code <- c(found$code, "summary(manova(x ~ y)); cancor(x, model.matrix(~ y)[, -1])")
  }
  if (loo) {
    request$CV <- TRUE
    found$code <- c(found$code, deparse1(request))
    left <- tryCatch(eval(request), error = function(e) {
      warning("CV = TRUE stopped with: ", conditionMessage(e))
      list(posterior = matrix(NA, length(y), nlevels(y)), class = y[NA])
    })
    found$loo_posterior <- left$posterior[first, , drop = FALSE]
    found$loo_class <- as_codes(left$class[first])
  }
  if (length(again))
    found$refits <- t(vapply(first[again], without_row, as.vector(fit$prior), eval(fitter), x, y,
                             as.vector(fit$prior), options))
  found
}

# prcomp, and then MASS on the first `pca$keep` components, or on the fewest with that share.
fit_components <- function(model, x, y, pca, prior, options) {
  varies <- apply(x, 2, function(column) any(column != column[1]))
  reduced <- prcomp(x[, varies, drop = FALSE], scale. = pca$scale)
  shares <- cumsum(reduced$sdev^2) / sum(reduced$sdev^2)
  used <- seq_len(if (pca$keep < 1) sum(shares < pca$keep - 1e-12) + 1 else pca$keep)
  sds <- reduced$sdev[used]
  # MASS takes a column of small values for constant, so each component is given variance 1.
  projection <- matrix(0, ncol(x), length(used), dimnames = list(NULL, paste0("PC", used)))
  projection[varies, ] <- sweep(reduced$rotation[, used, drop = FALSE], 2, sds, "/") /
    if (pca$scale) reduced$scale else 1
  centre <- colMeans(x)
  project <- function(rows) sweep(rows, 2, centre) %*% projection
  scores <- project(x)
  request <- as.call(c(call("::", quote(MASS), as.name(model)), alist(scores, y),
                       if (!is.null(prior)) alist(prior = prior), options))
  list(fit = eval(request), request = request, project = project, projection = projection, sds = sds)
}

# The answers of `fit_components` in the original variables. Each row in `left_out` is also
# predicted by the whole procedure without it, since CV = TRUE would keep the components.
refit_components <- function(token, model, x, y, pca, prior, options, rows, rule, left_out) {
  whole <- fit_components(model, x, y, pca, prior, options)
  fit <- whole$fit
  score <- function(x) mass_predictions(fit, whole$project(x), rule)
  keep_fit(token, score, colnames(x))
  found <- c(list(classes = levels(y), names = colnames(x), counts = as.vector(fit$counts),
                  prior = as.vector(fit$prior), components = whole$sds,
                  means = do.call(rbind, lapply(levels(y), function(k) colMeans(x[y == k, , drop = FALSE])))),
             score(rows))
  if (model == "lda") {
    found$scaling <- whole$projection %*% fit$scaling
    found$svd <- fit$svd
  } else {
    found$ldet <- fit$ldet + 2 * sum(log(whole$sds))
    precision <- function(k) rowSums((whole$projection %*% matrix(fit$scaling[, , k], length(whole$sds)))^2)
    found$precisions <- do.call(cbind, lapply(seq_len(nlevels(y)), precision))
  }
  found$code <- c(sprintf("pca <- prcomp(x, scale. = %s)  # without any constant column", pca$scale),
                  sprintf("kept <- 1:%d", length(whole$sds)),
                  "project <- function(x) sweep(predict(pca, x)[, kept, drop = FALSE], 2, pca$sdev[kept], '/')",
                  "scores <- project(x)", paste("fit <-", deparse1(whole$request)),
                  deparse1(as.call(c(quote(predict), quote(fit), quote(project(rows)), rule))))
  if (is.null(left_out)) return(found)
  unknown <- found$prior * NA
  without <- function(i) {
    if (sum(y == y[i]) == 1) return(unknown)
    tryCatch({
      rest <- fit_components(model, x[-i, , drop = FALSE], y[-i], pca, found$prior, options)
      as.vector(predict(rest$fit, rest$project(x[i, , drop = FALSE]))$posterior)
    }, error = function(e) unknown)
  }
  found$loo_posterior <- t(vapply(left_out, without, found$prior))
  found$loo_class <- list(codes = max.col(found$loo_posterior, "first"), levels = levels(y))
  found$code <- c(found$code, "# Leave-one-out repeats all of this without each row.")
  found
}

on_predictors <- function(fit, rule) {
  force(rule)
  fit$terms <- NULL
  function(x) mass_predictions(fit, x, rule)
}

# Brute-force leave-one-out for one row, or NA if no model exists without it.
without_row <- function(i, fitter, x, y, prior, options) {
  varies <- apply(x[-i, , drop = FALSE], 2, function(column) any(column != column[1]))
  x <- x[, varies, drop = FALSE]
  if (sum(y == y[i]) == 1) return(prior * NA)
  tryCatch({
    fit <- do.call(fitter, c(list(x[-i, , drop = FALSE], y[-i], prior = prior), options))
    as.vector(predict(fit, x[i, , drop = FALSE])$posterior)
  }, error = function(e) prior * NA)
}

# The canonical tables and the tests, from R's own cancor, manova and aov.
canonical_tables <- function(x, y) {
  x <- scale(x, scale = FALSE)
  df <- nrow(x) - nlevels(y)
  canonical <- cancor(x, model.matrix(~ y)[, -1, drop = FALSE])
  residuals <- as.matrix(residuals(lm(x ~ y)))
  within_sd <- function(columns) sqrt(colSums(columns^2) / df)
  raw <- canonical$xcoef[colnames(x), seq_along(canonical$cor), drop = FALSE]
  raw <- sweep(raw, 2, within_sd(residuals %*% raw), "/")
  centroids <- rowsum(x %*% raw, y) / as.vector(table(y))
  univariate <- apply(x, 2, function(column) anova(lm(column ~ y))[1, "F value"])
  found <- list(correlations = canonical$cor, raw = raw, centroids = centroids,
                eigenvalues = colSums(centroids^2 * as.vector(table(y))) / df,
                standardized = raw * within_sd(residuals), univariate = univariate,
                structure = cor(residuals, residuals %*% raw))
  if (ncol(x) == 1) return(found) # manova needs two columns
  fit <- manova(x ~ y)
  tests <- c("Wilks", "Pillai", "Hotelling-Lawley", "Roy")
  statistics <- function(test) summary(fit, test = test, tol = 0)$stats[1, 2:5]
  c(found, list(multivariate = t(vapply(tests, statistics, numeric(4)))))
}

# Fit a model whose class scores are linear: a logit by glm or multinom, least squares by lm,
# or whatever the model's own `code` does.
refit_linear <- function(token, model, labels, codes, x, design, weights, rows, code, prior) {
  training <- training_rows(labels, codes, x, design)
  x <- training$x
  y <- training$y
  if (is.null(weights)) weights <- rep(1, length(y))
  fitter <- if (model != "logit") by_lm else if (nlevels(y) == 2) by_glm else by_multinom
  fit <- if (is.null(code)) fitter(x, y, weights) else by_code(code, x, y, weights, prior[match(levels(y), labels)])
  score <- linear_scores(fit$coefficients, levels(y), model != "least squares")
  keep_fit(token, score, colnames(x))
  c(list(classes = levels(y), names = colnames(x), counts = as.vector(tapply(weights, y, sum)),
         coefficients = fit$coefficients, code = c(training$code, fit$code)),
    score(if (is.null(rows)) x else rows))
}

linear_scores <- function(coefficients, classes, are_log_odds) {
  force(list(coefficients, classes, are_log_odds))
  function(x) {
    scores <- cbind(1, x) %*% coefficients
    best <- max.col(scores, "first")
    found <- list(class = list(codes = best, levels = classes))
    if (!are_log_odds) return(c(found, list(fitted = scores)))
    odds <- exp(scores - scores[cbind(seq_along(best), best)])
    c(found, list(posterior = odds / rowSums(odds)))
  }
}

by_code <- function(code, x, y, weights, prior) {
  copies <- rep(seq_along(y), weights)
  y <- y[copies]
  if (is.null(prior)) prior <- as.vector(table(y)) / length(y)
  list(coefficients = eval(parse(text = code))(x[copies, , drop = FALSE], y, prior),
       code = paste("coefficients <- (", code, ")(x, y, prior)"))
}

by_lm <- function(x, y, weights) {
  indicators <- diag(nlevels(y))[y, ]
  list(coefficients = coef(lm(indicators ~ x, weights = weights)),
       code = "fit <- lm(indicators ~ x, weights = weights)")
}

by_glm <- function(x, y, weights) {
  request <- quote(glm(y ~ x, quasibinomial, weights = weights, epsilon = 1e-14, maxit = 100))
  list(coefficients = cbind(0, coef(eval(request))), code = paste("fit <-", deparse1(request)))
}

# multinom's search gets close to the maximum only if the columns are uncorrelated and alike in size.
by_multinom <- function(x, y, weights) {
  if (!requireNamespace("nnet", quietly = TRUE)) stop("the package nnet is not installed")
  spread <- cov.wt(x, weights)
  whitener <- backsolve(chol(spread$cov), diag(ncol(x)))
  z <- sweep(x, 2, spread$center) %*% whitener
  request <- quote(nnet::multinom(y ~ z, weights = weights, reltol = 1e-16, abstol = 0,
                                  maxit = 10000, MaxNWts = 1e6, trace = FALSE))
  on_z <- t(coef(eval(request)))
  slopes <- whitener %*% on_z[-1, , drop = FALSE]
  list(coefficients = cbind(0, rbind(on_z[1, ] - spread$center %*% slopes, slopes)),
       code = c("# z is x, centred and whitened", paste("fit <-", deparse1(request))))
}
