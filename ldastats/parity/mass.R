# The R side of ldastats.parity. Data and labels arrive as values; no text is parsed as code.
invisible(loadNamespace("MASS"))

# Every request comes through here, so that errors and warnings return as data.
answer <- function(name, arguments) {
  seen <- character()
  keep <- function(w) {
    seen <<- c(seen, conditionMessage(w))
    invokeRestart("muffleWarning")
  }
  tryCatch({
    value <- withCallingHandlers(do.call(name, arguments), warning = keep)
    list(value = plain(value), warnings = plain(seen))
  }, error = function(e) list(error = plain(conditionMessage(e))))
}

plain <- function(x) {
  if (is.null(x)) return(NULL)
  if (is.list(x)) return(lapply(x, plain))
  if (is.character(x)) return(iconv(enc2utf8(as.vector(x)), "UTF-8", "UTF-8", sub = "?"))
  if (is.null(dim(x))) as.double(x) else list(cells = as.double(x), dim = as.double(dim(x)))
}

versions <- function() {
  list(R = paste(R.version$major, R.version$minor, sep = "."),
       MASS = packageDescription("MASS")$Version,
       `R's BLAS` = basename(extSoftVersion()[["BLAS"]]),
       `R's locale` = Sys.getlocale("LC_COLLATE"))
}

# An expression travels as a tree: list(column =), list(value =) or list(call =, args =, keys =).
to_call <- function(tree) {
  if (!is.null(tree$column)) return(as.name(tree$column))
  if (is.null(tree$call)) return(tree$value)
  as.call(c(as.name(tree$call), setNames(lapply(tree$args, to_call), tree$keys)))
}

to_tree <- function(e) {
  if (is.name(e)) return(list(column = as.character(e)))
  if (!is.call(e)) return(list(value = if (is.list(e)) lapply(e, to_tree) else e, kind = class(e)[1]))
  list(call = sub("^(base|stats|splines)::", "", deparse(e[[1]])[1]), keys = names(e)[-1],
       args = unname(lapply(as.list(e)[-1], to_tree)))
}

as_column <- function(column) {
  if (!is.list(column)) return(column)
  values <- column$levels[column$codes]
  if (isTRUE(column$logical)) return(values == "TRUE")
  if (isTRUE(column$text)) return(values)
  factor(values, levels = column$levels, ordered = isTRUE(column$ordered))
}

formula_functions <- list2env(list(bs = splines::bs, ns = splines::ns), parent = asNamespace("stats"))

# A variable, from the rows where its own columns are present: poly() refuses any others.
# A transform learns from each row as often as `copies` says.
compute <- function(variable, columns, copies = NULL) {
  used <- lapply(columns[all.vars(variable)], as_column)
  whole <- do.call(complete.cases, used)
  rows <- rep(which(whole), if (is.null(copies)) 1 else copies[whole])
  value <- eval(variable, lapply(used, `[`, rows), formula_functions)
  at <- match(seq_along(whole), rows)
  if (is.matrix(value)) value[at, , drop = FALSE] else value[at]
}

# What a fit holds. Both models' covariances are given in a form free of arbitrary signs.
parameters <- function(fit) {
  found <- list(classes = rownames(fit$means), names = colnames(fit$means), nobs = fit$N,
                counts = as.vector(fit$counts), prior = as.vector(fit$prior), means = fit$means)
  if (inherits(fit, "lda")) return(c(found, list(scaling = fit$scaling, svd = fit$svd)))
  p <- ncol(fit$means)
  inverses <- lapply(seq_along(fit$prior), function(k) solve(matrix(fit$scaling[, , k], p), tol = 0))
  c(found, list(ldet = fit$ldet, whiteners = fit$scaling,
                covariances = do.call(rbind, lapply(inverses, crossprod))))
}

predictions <- function(fit, rows, rule) {
  set.seed(1) # near-ties are broken at random
  found <- do.call(predict, c(list(fit, rows), rule))
  list(posterior = found$posterior, class = as.character(found$class), scores = found$x)
}

# Fit MASS's lda or qda. `design` has raw columns, variables and terms; otherwise `x` is used.
refit <- function(model, labels, codes, x, design, weights, prior, options, seed, rows, rule,
                  loo, again) {
  y <- factor(labels[codes]) # in R's own order: answers are matched by label
  in_order <- function(values) values[match(levels(y), labels)]
  prior <- in_order(prior)
  rule$prior <- in_order(rule$prior)
  steps <- character()
  if (is.null(design)) {
    colnames(x) <- paste0("x", seq_len(ncol(x)))
    rows <- structure(if (is.null(rows)) x else rows, dimnames = dimnames(x))
    inputs <- alist(x, y)
  } else {
    variables <- lapply(design$variables, to_call)
    steps <- paste(names(variables), "<-", vapply(variables, deparse1, ""))
    data <- data.frame(y = y)
    for (v in names(variables))
      data[[v]] <- compute(variables[[v]], design$columns, design$copies)
    formula <- reformulate(design$terms, "y")
    rows <- na.omit(data)
    x <- model.matrix(formula, rows)[, -1, drop = FALSE]
    y <- rows$y
    inputs <- list(formula, quote(data))
  }
  first <- seq_along(y)
  if (!is.null(weights)) { # MASS ignores `weights =`, so rows are repeated instead
    copies <- rep(first, weights)
    first <- match(first, copies)
    x <- x[copies, , drop = FALSE]
    y <- y[copies]
    if (!is.null(design)) data <- rows[copies, ]
  }
  fitter <- call("::", quote(MASS), as.name(model))
  request <- as.call(c(fitter, inputs, if (!is.null(prior)) alist(prior = prior), options))
  set.seed(seed)
  fit <- eval(request)
  found <- c(parameters(fit), predictions(fit, rows, rule))
  found$code <- c(steps, paste("fit <-", deparse1(request)),
                  deparse1(as.call(c(quote(predict), quote(fit), quote(rows), rule))))
  if (loo) {
    request$CV <- TRUE
    found$code <- c(found$code, deparse1(request))
    left <- tryCatch(eval(request), error = function(e) {
      warning("CV = TRUE stopped with: ", conditionMessage(e))
      list(posterior = matrix(NA, length(y), nlevels(y)), class = y[NA])
    })
    found$loo_posterior <- left$posterior[first, , drop = FALSE]
    found$loo_class <- as.character(left$class[first])
  }
  if (length(again))
    found$refits <- t(vapply(first[again], without_row, as.vector(fit$prior), eval(fitter), x, y,
                             as.vector(fit$prior), options))
  found
}

# Brute-force leave-one-out for one row; NA if no model exists without it.
without_row <- function(i, fitter, x, y, prior, options) {
  varies <- apply(x[-i, , drop = FALSE], 2, function(column) any(column != column[1]))
  x <- x[, varies, drop = FALSE]
  if (sum(y == y[i]) == 1) return(prior * NA)
  tryCatch({
    fit <- do.call(fitter, c(list(x[-i, , drop = FALSE], y[-i], prior = prior), options))
    as.vector(predict(fit, x[i, , drop = FALSE])$posterior)
  }, error = function(e) prior * NA)
}

read_fit <- function(path) {
  fit <- tryCatch(readRDS(path), error = function(e) stop("it is not a whole .rds file"))
  if (!inherits(fit, c("lda", "qda")))
    stop("it holds an object of class ", class(fit)[1], ", not lda or qda",
         if (is.list(fit) && !is.null(fit$posterior)) " (CV = TRUE keeps no model)")
  if (!is.matrix(fit$means) || !is.array(fit$scaling) || length(fit$prior) != nrow(fit$means))
    stop("its means, scaling or prior are missing")
  fit
}

# A saved fit's parameters, and its formula's variables, terms and levels.
describe <- function(path) {
  fit <- read_fit(path)
  found <- c(parameters(fit), list(call = substr(deparse1(fit$call), 1, 300)))
  if (is.character(fit$call$method)) found$method <- fit$call$method
  if (is.null(fit$terms)) return(found)
  about <- attributes(fit$terms)
  c(found, list(
    formula = deparse1(formula(fit$terms)),
    variables = rownames(about$factors), kinds = unname(about$dataClasses),
    trees = lapply(as.list(about$predvars)[-1], to_tree), factors = about$factors,
    intercept = about$intercept,
    levels = lapply(names(about$dataClasses), function(v) fit$xlevels[[v]])))
}

# A saved fit's own predictions, for a matrix `x` or for a formula's `columns`.
score <- function(path, x, columns, contrasts, rule) {
  fit <- read_fit(path)
  if (is.null(fit$terms)) {
    colnames(x) <- colnames(fit$means)
    return(c(predictions(fit, x, rule), list(x = x)))
  }
  rows <- data.frame(lapply(columns, as_column), .unused = 0, check.names = FALSE)
  # After `y ~ . - id`, R still asks for id, though no coefficient uses it.
  for (v in setdiff(which(rowSums(attr(fit$terms, "factors")) == 0), 1)) {
    fit$xlevels[[names(attr(fit$terms, "dataClasses"))[v]]] <- NULL
    attr(fit$terms, "predvars")[[v + 1]] <- quote(.unused)
    attr(fit$terms, "dataClasses")[v] <- "numeric"
  }
  if (length(contrasts)) fit$contrasts <- setNames(contrasts, gsub("^`|`$", "", names(contrasts)))
  terms <- delete.response(fit$terms)
  x <- model.matrix(terms, model.frame(terms, rows, xlev = fit$xlevels), fit$contrasts)
  c(predictions(fit, rows, rule), list(x = x[, colnames(x) != "(Intercept)", drop = FALSE]))
}
