# A model that the user saved: finding it in its file, describing it, and having it predict.

MODEL_CLASSES <- c("lda", "qda", "train", "rfe", "workflow", "model_fit", "Learner", "glm", "multinom")

# A reason that lies in the file itself is marked, so that Python raises it as bad input.
refuse <- function(...) stop("[file] ", ..., call. = FALSE)

is_installed <- function(...) all(vapply(c(...), requireNamespace, NA, quietly = TRUE))

need_packages <- function(what, ...) {
  absent <- Filter(Negate(is_installed), c(...))
  if (length(absent))
    stop(what, " cannot predict without the R package ", paste(absent, collapse = " and "),
         ", which is not installed")
  # A recipe's expressions are written with these attached. Placed last, they hide nothing.
  if ("recipes" %in% c(...)) for (package in c("dplyr", "lubridate"))
    library(package, character.only = TRUE, pos = length(search()), warn.conflicts = FALSE)
}

# Everything in an .rds or .RData file. The latest is kept, since an audit reads it many times.
opened <- new.env()

read_file <- function(path, sha256) {
  if (identical(opened$sha256, sha256)) return(opened$file)
  workspace <- new.env(parent = formula_functions)
  contents <- tryCatch(suppressWarnings(readRDS(path)), error = function(e) workspace)
  if (identical(contents, workspace)) {
    tryCatch(suppressWarnings(load(path, workspace)),
             error = function(e) refuse("it is not a whole .rds or .RData file"))
    contents <- as.list(workspace, sorted = TRUE)
  }
  # What was made at R's prompt, such as a helper or a recipe, looks there for the rest of the file.
  at_prompt <- function(place) setdiff(ls(place, all.names = TRUE), ".ldastats")
  rm(list = at_prompt(globalenv()), envir = globalenv())
  list2env(mget(at_prompt(workspace), workspace), globalenv())
  opened$file <- list(contents = contents, workspace = workspace)
  opened$sha256 <- sha256
  opened$file
}

is_plain_list <- function(x) is.list(x) && !is.data.frame(x) && !inherits(x, MODEL_CLASSES)

# The objects of some classes within nested lists, named by their paths, such as "models$lda".
objects_within <- function(x, classes, path = "", depth = 0) {
  if (inherits(x, classes)) return(setNames(list(x), path))
  if (!is_plain_list(x) || depth >= 4 || (depth > 0 && is.object(x))) return(list())
  keys <- if (is.null(names(x))) character(length(x)) else names(x)
  keys[keys == ""] <- which(keys == "")
  paths <- if (path == "") keys else paste(path, keys, sep = "$")
  do.call(c, unname(Map(objects_within, unclass(x), list(classes), paths, depth + 1)))
}

named_object <- function(contents, name) {
  if (is.list(contents) && name %in% names(contents)) return(contents[[name]])
  for (key in strsplit(name, "$", fixed = TRUE)[[1]]) {
    at <- if (key %in% names(contents)) key else suppressWarnings(as.integer(key))
    if (!is.list(contents) || is.na(at) || (is.numeric(at) && !at %in% seq_along(contents)))
      refuse("it has no object '", name, "'. Its objects are ", quoted(names(contents)))
    contents <- contents[[at]]
  }
  contents
}

quoted <- function(names) if (length(names)) paste0("'", names, "'", collapse = ", ") else "unnamed"

# The one model in a file, with any principal components that were saved to go before it.
find_model <- function(path, sha256, object) {
  contents <- read_file(path, sha256)$contents
  chosen <- if (is.null(object)) contents else named_object(contents, object)
  models <- objects_within(chosen, MODEL_CLASSES)
  if (length(models) > 1) refuse("[several] it holds the models ", quoted(names(models)))
  if (!length(models))
    refuse("[none] it holds an object of class ", class(chosen)[1],
           if (is.list(chosen) && !is.null(chosen$posterior)) " (CV = TRUE keeps no model)",
           ", and no model that is known here")
  model <- if (inherits(models[[1]], "rfe")) as_train(models[[1]]) else models[[1]]
  list(model = model, name = if (is.null(object)) names(models) else object,
       pca = components_before(model, contents))
}

# caret's rfe has the parts of its train, under other names. It still predicts as itself.
as_train <- function(rfe) {
  inner <- rfe$fit
  model <- if (inherits(inner, "train")) inner else list(finalModel = inner, method = class(inner)[1])
  for (part in c("recipe", "terms", "xlevels", "contrasts", "coefnames")) model[[part]] <- rfe[[part]]
  model$ptype <- NULL
  model$levels <- rfe$obsLevels
  model$rfe <- rfe
  structure(model, class = "train")
}

components_before <- function(model, contents) {
  if (!inherits(model, c("lda", "qda", "glm", "multinom"))) return(NULL)
  inputs <- bare_inputs(model, new.env())
  needed <- setdiff(inputs$names, inputs$names[inputs$optional])
  supplies <- function(pca) length(needed) && all(needed %in% component_names(pca))
  suitable <- Filter(supplies, objects_within(contents, c("prcomp", "princomp")))
  if (length(suitable) > 1)
    refuse("it holds several sets of components that the model could take: ", quoted(names(suitable)))
  if (length(suitable)) suitable[[1]]
}

PREPROCESSOR_CLASSES <- c("prcomp", "princomp", "preProcess", "recipe", "dummyVars")

# What was saved beside a bare fit and may belong before it, with the columns that each one takes.
steps_beside <- function(found, contents) {
  others <- objects_within(contents, c(PREPROCESSOR_CLASSES, "numeric"))
  described <- function(other, name) {
    is_pca <- inherits(other, c("prcomp", "princomp"))
    list(name = name, kind = intersect(c(PREPROCESSOR_CLASSES, "numeric"), c(class(other), "numeric"))[1],
         columns = if (is_pca) rownames(component_loadings(other)) else if (is.numeric(other)) names(other))
  }
  others <- Filter(function(other) !identical(other, found$pca), others)
  if (identical(inner_fit(found$model), found$model)) unname(Map(described, others, names(others)))
}

component_loadings <- function(pca) if (inherits(pca, "prcomp")) pca$rotation else pca$loadings
component_step <- function(pca) if (!is.null(pca)) components(component_loadings(pca), pca$center, pca$scale)[[1]]
component_names <- function(pca) colnames(component_loadings(pca))

# The fit of MASS, glm or multinom inside a model, if there is one.
inner_fit <- function(model) {
  inner <- if (inherits(model, "train")) model$finalModel
    else if (inherits(model, "workflow")) model$fit$fit$fit
    else if (inherits(model, "model_fit")) model$fit
    else if (inherits(model, "Learner")) model$state$model
    else model
  if (inherits(inner, c("lda", "qda", "glm", "multinom"))) inner
}

# `d$x`, `d[["x"]]` and `d[, "x"]` mean the column x, since new rows are not called d.
# A part of what a function returns, as in `as.POSIXlt(time)$hour`, is no column.
looks_up <- function(e) {
  is.call(e) && deparse(e[[1]])[1] %in% c("$", "[", "[[") && (is.name(e[[2]]) || looks_up(e[[2]]))
}

# The names that an expression reads. The `hour` of `x$hour` is none.
names_read <- function(e) {
  if (!is.call(e)) return(all.vars(e))
  unlist(lapply(as.list(e)[if (identical(e[[1]], quote(`$`))) 2 else -1], names_read))
}

as_columns <- function(e) {
  if (!is.call(e)) return(e)
  last <- e[[length(e)]]
  is_lookup <- looks_up(e)
  if (is_lookup && (identical(e[[1]], quote(`$`)) || (is.character(last) && length(last) == 1)))
    return(as.name(as.character(last)))
  if (is_lookup) return(as.name(deparse1(e)))
  for (i in seq_along(e)[-1]) if (is.call(e[[i]])) e[[i]] <- as_columns(e[[i]])
  e
}

coefficient_names <- function(fit) {
  if (inherits(fit, c("lda", "qda"))) colnames(fit$means)
  else if (inherits(fit, "multinom")) fit$vcoefnames
  else if (inherits(fit, "train")) fit$coefnames
  else names(coef(fit))
}

# A matrix that is one term, as in y ~ X, is made again from its columns.
as_matrix_term <- function(fit, label, width) {
  columns <- coefficient_names(fit)
  suffixes <- substring(columns[startsWith(columns, label)], nchar(label) + 1)[seq_len(width)]
  inputs <- if (identical(suffixes, as.character(seq_len(width)))) paste0(label, suffixes) else suffixes
  as.call(c(quote(cbind), setNames(lapply(inputs, as.name), suffixes)))
}

# A fit whose terms can be computed from new rows, and from only the columns that it uses.
with_usable_terms <- function(fit, workspace) {
  terms <- fit$terms
  if (is.null(terms)) return(fit)
  variables <- attr(terms, "predvars")
  if (is.null(variables)) variables <- attr(terms, "variables")
  kinds <- attr(terms, "dataClasses")
  used <- rowSums(as.matrix(attr(terms, "factors"))) > 0
  used[attr(terms, "offset")] <- TRUE
  for (v in seq_along(used)) {
    variable <- as_columns(variables[[v + 1]])
    if (is.call(variable) && identical(variable[[1]], quote(as.matrix))) variable <- variable[[2]]
    if (is.name(variable) && startsWith(kinds[v], "nmatrix") && used[v])
      variable <- as_matrix_term(fit, rownames(attr(terms, "factors"))[v], as.integer(substring(kinds[v], 9)))
    if (!used[v] && v != attr(terms, "response")) { # after y ~ . - id, R would still ask for id
      variable <- quote(.unused)
      fit$xlevels[[names(kinds)[v]]] <- NULL
      attr(terms, "dataClasses")[v] <- "numeric"
    }
    variables[[v + 1]] <- variable
  }
  attr(terms, "predvars") <- variables
  if (length(ls(workspace))) environment(terms) <- workspace # for the constants saved with it
  fit$terms <- terms
  fit
}

# The column whose values are a variable's levels, as in x, factor(x) or relevel(x, "b").
column_of_levels <- function(variable) {
  if (is.name(variable)) return(as.character(variable))
  called <- deparse(variable[[1]])[1]
  keeps_levels <- called == "relevel" ||
    (length(variable) == 2 && called %in% c("factor", "as.factor", "ordered", "as.ordered"))
  if (keeps_levels) column_of_levels(variable[[2]]) else ""
}

# The columns that a fit needs, with the kind and the levels of each that it uses as it stands.
bare_inputs <- function(fit, workspace) {
  if (is.null(fit$terms)) return(list(names = coefficient_names(fit)))
  terms <- with_usable_terms(fit, workspace)$terms
  is_predictor <- seq_along(attr(terms, "dataClasses")) != attr(terms, "response")
  variables <- as.list(attr(terms, "predvars"))[-1]
  is_predictor <- is_predictor[seq_along(variables)]
  variables <- variables[is_predictor]
  labels <- names(attr(terms, "dataClasses"))[seq_along(is_predictor)][is_predictor]
  alone <- vapply(variables, function(v) if (is.name(v)) as.character(v) else "", "")
  # R looks for a name among the rows' columns first, and only then in the workspace.
  has_value <- function(name) {
    value <- get0(name, workspace, inherits = FALSE)
    !name %in% alone && (name %in% c("pi", "T", "F") || (is.atomic(value) && length(value) %in% 1:20))
  }
  names <- setdiff(unlist(lapply(variables, names_read)), ".unused")
  own <- labels[match(names, alone)]
  with_levels <- labels[match(names, vapply(variables, column_of_levels, ""))]
  kinds <- ifelse(is.na(own), "", attr(terms, "dataClasses")[own])
  kinds[kinds == "other"] <- vapply(own[kinds == "other"], kind_of_time, "", fit)
  is_releveled <- function(v) if (is.call(v) && identical(v[[1]], quote(relevel)) && is.name(v[[2]])) as.character(v[[2]])
  kinds[names %in% unlist(lapply(variables, is_releveled))] <- "factor"
  kinds[kinds == ""] <- vapply(names[kinds == ""], kind_in_training, "", fit)
  list(names = names, kinds = kinds, optional = vapply(names, has_value, NA),
       levels = lapply(with_levels, function(label) if (!is.na(label)) fit$xlevels[[label]]))
}

# Whether a column that only some expression reads is a date or a time, if the fit kept its rows.
kind_in_training <- function(name, fit) {
  rows <- Filter(is.data.frame, list(fit[["data"]], fit[["trainingData"]]))
  c(intersect(c("Date", "POSIXct"), if (length(rows)) class(rows[[1]][[name]])), "")[1]
}

# A formula records both dates and times as "other". Times are in seconds, and so much larger.
kind_of_time <- function(label, fit) {
  values <- if (label %in% colnames(fit$means)) fit$means[, label] else c(fit$model, fit$trainingData)[[label]]
  # multinom keeps no rows, but a second's coefficient is far too small to be a day's.
  if (inherits(fit, "multinom") && max(0, abs(fit$wts[rep(c("", fit$vcoefnames), length.out = length(fit$wts)) == label])) > 1e-6) return("Date")
  if (inherits(values, "difftime")) "" else if (!length(values)) "time"
  else if (max(abs(as.numeric(values)), na.rm = TRUE) > 1e6) "POSIXct" else "Date"
}

inputs_like <- function(prototype) {
  kind <- function(column) c(intersect(c("Date", "POSIXct", "integer"), class(column)), .MFclass(column))[1]
  list(names = names(prototype), kinds = unname(vapply(prototype, kind, "")),
       levels = unname(lapply(prototype, levels)))
}

model_inputs <- function(found, workspace) {
  model <- found$model
  if (!is.null(found$pca)) {
    loadings <- component_loadings(found$pca)
    return(list(names = rownames(loadings), width = nrow(loadings)))
  }
  if (inherits(model, "workflow")) return(inputs_like(model$pre$mold$blueprint$ptypes$predictors))
  if (inherits(model, "train") && !is.null(model$recipe)) {
    roles <- model$recipe$var_info
    rows <- if (is.null(model$recipe$ptype)) model$trainingData else model$recipe$ptype
    return(inputs_like(rows[roles$variable[roles$role == "predictor"]]))
  }
  if (inherits(model, "train") && !is.null(model$rfe) && is.null(model$terms))
    return(if (is.null(model$finalModel$terms)) list(names = model$rfe$optVariables)
           else bare_inputs(model$finalModel, workspace))
  if (inherits(model, "train") && is.null(model$terms)) {
    if (is.data.frame(model$ptype)) return(inputs_like(model$ptype))
    return(list(names = colnames(if (is.null(model$ptype)) model$finalModel$means else model$ptype)))
  }
  fit <- if (inherits(model, "train")) model else inner_fit(model)
  if (!is.null(fit)) return(c(bare_inputs(fit, workspace), list(width = length(coefficient_names(fit)))))
  if (inherits(model, "Learner")) return(list(names = model$state$feature_names))
  list(names = all.vars(delete.response(terms(model$fit))))
}

glm_classes <- function(fit) {
  if (!fit$family$family %in% c("binomial", "quasibinomial"))
    refuse("it holds a glm of the ", fit$family$family, " family, which predicts no classes")
  response <- if (!is.null(fit$model)) fit$model[[1]]
    else tryCatch(eval(fit$terms[[2]], fit$data), error = function(e) 0)
  if (is.factor(response)) response <- droplevels(response)
  if (nlevels(response) > 2)
    refuse("its glm sets the first of ", nlevels(response), " classes against all the others")
  if (is.factor(response)) levels(response) else if (is.logical(response)) c("FALSE", "TRUE") else c("0", "1")
}

# The response was a factor, a matrix with a column for each class, or 0 and 1.
multinom_classes <- function(fit) {
  if (length(fit$lev)) fit$lev else if (length(fit$lab) > 1) as.character(fit$lab) else c("0", "1")
}

model_classes <- function(model) {
  if (inherits(model, "train")) return(as.vector(model$levels))
  if (inherits(model, "workflow")) return(model$fit$fit$lvl)
  if (inherits(model, "model_fit")) return(model$lvl)
  fit <- inner_fit(model)
  if (inherits(fit, "glm")) return(glm_classes(fit))
  if (inherits(fit, "multinom")) return(multinom_classes(fit))
  rownames(fit$means)
}

# A formula's variables, terms and levels, from which Python can make the same predictors.
formula_parts <- function(fit, workspace) {
  if (is.null(fit$terms)) return(NULL)
  about <- attributes(with_usable_terms(fit, workspace)$terms)
  labels <- names(about$dataClasses)[seq_len(nrow(about$factors))]
  list(formula = deparse1(formula(fit$terms)), variables = rownames(about$factors),
       kinds = unname(about$dataClasses[labels]), factors = about$factors,
       trees = lapply(as.list(about$predvars)[-1], to_tree), intercept = about$intercept,
       levels = lapply(labels, function(label) fit$xlevels[[label]]))
}

# do.call puts the rows themselves in a call, and a report or a recording must not pass them on.
call_without_data <- function(call) {
  holds_data <- function(x) is.list(x) || is.array(x) || (is.atomic(x) && length(x) > 20)
  for (i in seq_along(call)[-1]) if (holds_data(call[[i]])) call[[i]] <- quote(data)
  substr(deparse1(call), 1, 300)
}

describe_mass <- function(fit, workspace) {
  if (!is.matrix(fit$means) || !is.array(fit$scaling) || length(fit$prior) != nrow(fit$means))
    refuse("its means, scaling or prior are missing")
  c(mass_parameters(fit), formula_parts(fit, workspace),
    list(call = call_without_data(fit$call), arguments = as.character(names(fit$call))),
    if (is.character(fit$call$method)) list(method = fit$call$method))
}

describe_logit <- function(fit) {
  if (inherits(fit, "glm") && fit$family$link != "logit") return(NULL)
  if (inherits(fit, "multinom")) need_packages("A multinom model", "nnet")
  coefficients <- t(rbind(coef(fit)))
  if (rownames(coefficients)[1] != "(Intercept)" || anyNA(coefficients)) return(NULL)
  list(names = rownames(coefficients)[-1], coefficients = cbind(0, coefficients))
}

# Whether the inner fit sees other columns than those of the user's rows, with factors coded.
is_preprocessed <- function(found) {
  model <- found$model
  !is.null(found$pca) || (inherits(model, "train") &&
    (!is.null(c(model$preProcess, model$recipe, model$rfe)) || model$method == "lda2")) ||
    (inherits(model, "workflow") && length(model$pre$mold$blueprint$recipe$steps) > 0)
}

package_of <- function(model) {
  packages <- c(train = "caret", workflow = "workflows", model_fit = "parsnip", Learner = "mlr3",
                lda = "MASS", qda = "MASS", multinom = "nnet", glm = "stats")
  packages[[intersect(names(packages), class(model))[1]]]
}

# The package that a wrapped model would predict through, if it is not installed.
absent_wrapper <- function(model) {
  if (is.null(inner_fit(model))) return(NULL)
  is_mass <- inherits(inner_fit(model), c("lda", "qda"))
  wanted <- if (inherits(model, "Learner")) c("mlr3", "mlr3learners")
    else if (inherits(model, c("workflow", "model_fit"))) c(if (is_mass) "discrim", "parsnip")
  utils::head(Filter(Negate(is_installed), wanted), 1)
}

# A model's formulas and the expressions of its recipe, each with the place where it was written.
code_of <- function(model) {
  formulas <- Filter(Negate(is.null), list(model[["terms"]], inner_fit(model)$terms))
  recipe <- if (inherits(model, "workflow")) model$pre$mold$blueprint$recipe else model[["recipe"]]
  inputs <- do.call(c, lapply(recipe$steps, function(step) unclass(step[["inputs"]])))
  of_formula <- function(terms) list(code = attr(terms, "variables"), home = environment(terms))
  of_step <- function(input) list(code = unclass(input)[[2]], home = environment(input))
  unname(c(lapply(formulas, of_formula), lapply(Filter(is.call, inputs), of_step)))
}

# The user's own functions and short tables that those name, and any that these name in turn.
helpers_of <- function(model, workspace) {
  seen <- list()
  visit <- function(code, home) {
    for (name in setdiff(all.names(code), names(seen))) {
      saved <- get0(name, workspace, inherits = FALSE)
      found <- if (is.null(saved)) get0(name, home) else saved
      if (is.function(found)) {
        if (is.primitive(found) || (is.null(saved) && isNamespace(topenv(environment(found))))) next
        seen[[name]] <<- found
        visit(body(found), environment(found))
      } else if ((is.atomic(found) || is.list(found)) && NROW(found) %in% 1:100) {
        seen[[name]] <<- found
      }
    }
  }
  for (part in code_of(model)) visit(part$code, if (is.null(part$home)) workspace else part$home)
  seen
}

# The texts and the names in some code or data.
words_in <- function(x) {
  if (is.function(x)) x <- list(formals(x), body(x))
  if (is.atomic(x)) return(c(names(x), unlist(dimnames(x)), levels(x), if (is.character(x)) x))
  if (is.call(x) || is.list(x)) c(names(x), unlist(lapply(as.list(x), words_in), use.names = FALSE))
}

on_first_axes <- function(fit, count) {
  kept <- seq_len(min(count, ncol(fit$scaling)))
  fit$scaling <- fit$scaling[, kept, drop = FALSE]
  fit$svd <- fit$svd[kept]
  fit
}

describe <- function(path, sha256, object) {
  found <- find_model(path, sha256, object)
  workspace <- read_file(path, sha256)$workspace
  model <- found$model
  fit <- inner_fit(model)
  if (inherits(model, "train") && model$method == "lda2") fit <- on_first_axes(fit, model$bestTune$dimen)
  package <- package_of(model)
  helpers <- helpers_of(model, workspace)
  list(name = found$name, package = package, fit_class = class(fit)[1],
       version = if (is_installed(package)) as.character(utils::packageVersion(package)),
       classes = model_classes(model), inputs = model_inputs(found, workspace),
       preprocessed = is_preprocessed(found), components = component_step(found$pca),
       beside = steps_beside(found, read_file(path, sha256)$contents),
       absent = absent_wrapper(model), code = vapply(code_of(model), function(part) deparse1(part$code), ""),
       helpers = vapply(Filter(is.function, helpers), deparse1, "", USE.NAMES = FALSE),
       words = as.character(setdiff(unlist(lapply(helpers, words_in)), c("", NA))),
       from_caret = identical(fit, model) && !is.null(fit$xNames) && !is.null(fit$tuneValue),
       mass = if (inherits(fit, c("lda", "qda"))) describe_mass(fit, workspace),
       training = if (inherits(fit, c("glm", "multinom"))) logit_training(fit),
       logit = if (inherits(fit, c("glm", "multinom"))) describe_logit(fit))
}

# The predictors that a fit of MASS, glm or multinom makes of the rows.
predictors_of <- function(fit, rows) {
  if (is.null(fit$terms)) return(as.matrix(rows[coefficient_names(fit)]))
  terms <- delete.response(fit$terms)
  frame <- model.frame(terms, rows, xlev = fit$xlevels, na.action = na.pass)
  x <- model.matrix(terms, frame, fit$contrasts)
  x[, colnames(x) != "(Intercept)", drop = FALSE]
}

# The same for the fit inside any model, after that model's own preprocessing.
inner_predictors <- function(model, rows) {
  fit <- inner_fit(model)
  if (inherits(model, "workflow")) rows <- hardhat::forge(rows, model$pre$mold$blueprint)$predictors
  if (inherits(model, "train")) {
    if (!is.null(model$recipe)) rows <- recipes::bake(model$recipe, rows)
    if (!is.null(model$terms)) rows <- predictors_of(model, rows)
    if (!is.null(model$preProcess)) rows <- predict(model$preProcess, rows)
    if (all(fit$xNames %in% colnames(rows)) && !is.null(model$terms)) return(as.matrix(rows[, fit$xNames, drop = FALSE]))
  }
  predictors_of(fit, as.data.frame(rows))
}

# What a logit keeps of its training rows: its surest log-odds, and a glm's weighted means.
logit_training <- function(fit) {
  chances <- as.matrix(fit$fitted.values)
  if (ncol(chances) == 1) chances <- cbind(chances, 1 - chances)
  first <- if (!is.null(fit$qr$qr) && identical(colnames(fit$qr$qr)[1], "(Intercept)"))
    qr.R(fit$qr)[1, order(fit$qr$pivot), drop = FALSE]
  log_odds <- log(pmax(chances, 1e-15))
  list(least_chance = min(chances, 1), spread = max(apply(log_odds - log_odds[, 1], 2, sd)), names = colnames(first)[-1],
       means = if (!is.null(first)) first[, -1, drop = FALSE] / first[1])
}

predict_fit <- function(fit, rows, rule) {
  if (inherits(fit, "glm")) {
    chance <- predict(fit, rows, type = "response")
    return(list(posterior = cbind(1 - chance, chance)))
  }
  if (inherits(fit, "multinom")) {
    need_packages("A multinom model", "nnet")
    chances <- predict(fit, rows, type = "probs")
    if (ncol(fit$fitted.values) > 1) return(list(posterior = matrix(chances, nrow(rows))))
    # nnet gives exactly 0 or 1 beyond log-odds of 15, where the model itself does not.
    is_cut_off <- which(chances %in% 0:1)
    log_odds <- cbind(if (attr(fit$terms, "intercept")) 1, predictors_of(fit, rows)) %*% coef(fit)
    if (is.null(attr(fit$terms, "offset"))) chances[is_cut_off] <- plogis(log_odds[is_cut_off])
    return(list(posterior = cbind(1 - chances, chances)))
  }
  mass_predictions(fit, if (is.null(fit$terms)) predictors_of(fit, rows) else rows, rule)
}

as_predictions <- function(posterior, classes) {
  list(posterior = as.matrix(posterior), class = as_codes(classes))
}

# Its own formula would drop each row that has a gap, so it is given the columns that that makes.
predict_rfe <- function(model, rows) {
  need_packages("A caret model", "caret", if (!is.null(model$recipe)) "recipes")
  rfe <- model$rfe
  if (!is.null(rfe$terms)) {
    rows <- as.data.frame(predictors_of(model, rows))
    class(rfe) <- "rfe"
  }
  is_usable <- !is.null(rfe$recipe) | complete.cases(rows[intersect(rfe$optVariables, names(rows))])
  found <- predict(rfe, rows[is_usable, , drop = FALSE])
  places <- replace(cumsum(is_usable), !is_usable, NA)
  if (!is.data.frame(found)) return(list(class = as_codes(found[places])))
  list(posterior = as.matrix(found[model$levels])[places, , drop = FALSE])
}

predict_caret <- function(model, rows) {
  if (!is.null(model$rfe)) return(predict_rfe(model, rows))
  need_packages("A caret model", "caret", model$modelInfo$library, if (!is.null(model$recipe)) "recipes")
  classes <- function() predict(model, rows, na.action = na.pass)
  if (is.null(model$modelInfo$prob)) return(list(class = as_codes(classes())))
  posterior <- predict(model, rows, type = "prob", na.action = na.pass)[model$levels]
  # The classes would cost all of the preprocessing again, and those of a known fit are its likeliest.
  if (nrow(rows) > 1000 && !is.null(inner_fit(model))) return(list(posterior = as.matrix(posterior)))
  as_predictions(posterior, classes())
}

predict_tidymodels <- function(model, rows, rule) {
  is_workflow <- inherits(model, "workflow")
  if (is_workflow) {
    has_recipe <- !is.null(model$pre$mold$blueprint$recipe)
    need_packages("A workflow", "workflows", if (has_recipe) "recipes")
  }
  if (!length(absent_wrapper(model))) {
    need_packages("This model", "parsnip")
    return(as_predictions(predict(model, rows, type = "prob"), predict(model, rows)$.pred_class))
  }
  if (length(model$post$actions)) need_packages("A workflow with postprocessing", absent_wrapper(model))
  if (is_workflow) rows <- hardhat::forge(rows, model$pre$mold$blueprint)$predictors
  predict_fit(inner_fit(model), as.data.frame(rows), rule)
}

predict_mlr3 <- function(model, rows, rule) {
  if (length(absent_wrapper(model))) return(predict_fit(inner_fit(model), rows, rule))
  need_packages("This learner", "mlr3", model$packages)
  found <- model$predict_newdata(rows)
  if (is.null(found$prob)) list(class = as_codes(found$response))
  else as_predictions(found$prob[, model_classes(model), drop = FALSE], found$response)
}

# The same model without its centring and scaling, to see whether Python left those out.
without_scaling <- function(found) {
  model <- found$model
  if (inherits(model, "train") && !is.null(model$preProcess$mean)) {
    model$preProcess$mean[] <- 0
    model$preProcess$std[] <- 1
  }
  if (inherits(model, "workflow")) {
    scales <- function(step) inherits(step, c("step_normalize", "step_center", "step_scale"))
    steps <- model$pre$mold$blueprint$recipe$steps
    model$pre$mold$blueprint$recipe$steps <- Filter(Negate(scales), steps)
  }
  model
}

as_rows <- function(columns, inputs = NULL) {
  rows <- data.frame(lapply(columns, as_column), check.names = FALSE)
  for (name in inputs$names[inputs$kinds == "integer"])
    if (all(rows[[name]] == round(rows[[name]]) & abs(rows[[name]]) < 2^31, na.rm = TRUE))
      rows[[name]] <- as.integer(rows[[name]])
  rows
}

# A saved model's own predictions. With `predictors`, also its inner fit's predictors.
score_saved <- function(path, sha256, object, columns, contrasts, rule, predictors, unscaled) {
  found <- find_model(path, sha256, object)
  workspace <- read_file(path, sha256)$workspace
  model <- if (unscaled) without_scaling(found) else found$model
  rows <- as_rows(columns, model_inputs(found, workspace))
  if (!is.null(found$pca)) rows <- as.data.frame(predict(found$pca, as.matrix(rows)))
  set.seed(1)
  is_bare <- identical(inner_fit(model), model)
  if (is_bare || (inherits(model, "train") && !is.null(model$terms))) {
    model <- with_usable_terms(model, workspace)
    if (is.null(model$terms) && is.null(coefficient_names(model))) colnames(model$means) <- names(rows)
    if (".unused" %in% all.vars(attr(model$terms, "predvars"))) rows$.unused <- 0
  }
  if (length(contrasts)) model$contrasts <- setNames(contrasts, gsub("^`|`$", "", names(contrasts)))
  answers <- if (is_bare) predict_fit(model, rows, rule)
    else if (inherits(model, "train")) predict_caret(model, rows)
    else if (inherits(model, "Learner")) predict_mlr3(model, rows, rule)
    else predict_tidymodels(model, rows, rule)
  is_logit <- inherits(inner_fit(model), c("glm", "multinom"))
  if (!predictors && !is_logit) return(answers)
  x <- tryCatch(suppressWarnings(inner_predictors(model, rows)), error = function(e) NULL)
  # A logit gives 0 or 1 for an infinite predictor, such as log(0), where MASS gives no answer.
  if (is_logit) answers$overflow <- if (is.null(x)) numeric(nrow(rows)) else unname(rowSums(is.infinite(x)) > 0)
  c(answers, list(x = if (predictors) x))
}

# The predictions of the user's own R function, in any of the usual forms.
score_by_function <- function(path, sha256, object, code, columns) {
  file <- read_file(path, sha256)
  model <- if (is.null(object)) file$contents else named_object(file$contents, object)
  if (is.null(object) && length(ls(file$workspace)) == 1) model <- model[[1]]
  scorer <- tryCatch(eval(parse(text = code), new.env(parent = file$workspace)),
                     error = function(e) refuse("[function] ", conditionMessage(e)))
  if (!is.function(scorer)) refuse("[function] it is not a function")
  set.seed(1)
  found <- scorer(model, as_rows(columns))
  if (is_plain_list(found) && !is.null(found$posterior))
    return(list(posterior = found$posterior, classes = colnames(found$posterior),
                class = if (!is.null(found$class)) as_codes(found$class)))
  if (NCOL(found) == 1) {
    found <- if (is.data.frame(found)) found[[1]] else if (is.matrix(found)) found[, 1] else found
    is_chance <- is.double(found) && any(found != round(found), na.rm = TRUE)
    return(if (is_chance) list(posterior = cbind(1 - found, found)) else list(class = as_codes(found)))
  }
  found <- as.data.frame(found)
  is_number <- vapply(found, is.numeric, NA)
  list(posterior = as.matrix(found[is_number]),
       classes = if (!identical(names(found), paste0("V", seq_along(found))))
         sub("^\\.pred_", "", names(found)[is_number]),
       class = if (sum(!is_number) == 1) as_codes(found[[which(!is_number)]]))
}
