# What a saved model does to the user's rows before its fit sees them, as a list of steps.
# ldastats/parity/importing/steps.py says what each kind of step means.

unknown_step <- function(name) list(list(kind = "unknown", name = name))

# One step for each named value. `make` gives the step's other fields.
for_each_column <- function(values, kind, make) {
  unname(Map(function(column, value) c(list(kind = kind, column = column), make(value)),
             names(values), values))
}

centring <- function(means) for_each_column(means, "rescale", function(m) list(centre = m, scale = 1))
scaling <- function(sds) for_each_column(sds, "rescale", function(s) list(centre = 0, scale = s))
powers <- function(lambdas, kind) {
  for_each_column(lambdas[!is.na(lambdas)], kind, function(lambda) list(lambda = lambda))
}
named_by_itself <- function(columns) setNames(as.character(columns), columns)

filling <- function(values) for_each_column(values, "fill", function(value) list(value = value))

# Labels that are not ones to `keep` become `other`, and gaps become `missing`. NULL is a gap.
recoding <- function(values, make) for_each_column(values, "recode", make)
known_levels <- function(levels) recoding(levels, function(each) list(keep = each))

to_range <- function(ranges, lower, upper) {
  for_each_column(as.list(as.data.frame(ranges, optional = TRUE)), "rescale", function(ends) {
    scale <- (ends[2] - ends[1]) / (upper - lower)
    list(centre = ends[1] - lower * scale, scale = scale)
  })
}

components <- function(rotation, centre = FALSE, scale = FALSE, outputs = colnames(rotation)) {
  count <- nrow(rotation)
  list(list(kind = "components", columns = rownames(rotation), outputs = outputs,
            rotation = unclass(rotation)[, seq_along(outputs), drop = FALSE],
            centre = if (is.numeric(centre)) centre else rep(0, count),
            scale = if (is.numeric(scale)) scale else rep(1, count)))
}

# A formula whose contrasts are known, unlike those of a MASS fit.
formula_step <- function(coder, workspace, names = coder$coefnames) {
  parts <- formula_parts(coder, workspace)
  coding <- function(label, kind, levels) {
    if (kind == "logical") levels <- c("FALSE", "TRUE")
    if (is.null(levels)) return(NULL)
    column <- factor(levels, levels, ordered = kind == "ordered")
    chosen <- coder$contrasts[[gsub("^`|`$", "", label)]]
    if (!is.null(chosen)) contrasts(column, if (is.matrix(chosen)) ncol(chosen)) <- chosen
    coded <- contrasts(column)
    suffixes <- if (is.null(colnames(coded))) seq_len(ncol(coded)) else colnames(coded)
    list(matrix = coded, suffixes = as.character(suffixes))
  }
  is_used <- rowSums(parts$factors) > 0
  codings <- vector("list", length(is_used))
  codings[is_used] <- Map(coding, parts$variables[is_used], parts$kinds[is_used], parts$levels[is_used])
  list(c(list(kind = "formula", codings = codings, names = names), parts))
}

# caret takes a power near 0 as the logarithm, and one near 1 as no change.
caret_box_cox <- function(transforms) {
  is_near <- function(each, power) each$lambda > power - each$fudge && each$lambda < power + each$fudge
  lambda <- function(each) {
    if (is.na(each$lambda) || is_near(each, 1)) NA_real_ else if (is_near(each, 0)) 0 else each$lambda
  }
  powers(vapply(transforms, lambda, 0), "box_cox")
}

caret_steps <- function(process) {
  methods <- Filter(length, process$method)
  filters <- c("ignore", "remove", "zv", "nzv", "corr", "conditionalX")
  # caret may find no power for any column, and then transforms none.
  has_powers <- is.null(process$yj) || is.numeric(process$yj)
  known <- c(filters, "BoxCox", if (has_powers) "YeoJohnson", "center", "scale", "range",
             "medianImpute", "pca")
  unknown <- setdiff(names(methods), known)
  if (length(unknown)) return(unknown_step(paste0("caret's ", unknown)))
  c(caret_box_cox(process$bc), powers(process$yj, "yeo_johnson"),
    centring(process$mean[methods[["center"]]]), scaling(process$std[methods[["scale"]]]),
    if (length(methods[["range"]]))
      to_range(process$ranges, process$rangeBounds[1], process$rangeBounds[2]),
    filling(process$median[methods[["medianImpute"]]]),
    if (length(methods[["pca"]])) components(process$rotation))
}

# The step is shown each level, so that its contrasts and its names are its own.
recipe_dummies <- function(step) {
  need_packages("A recipe", "recipes")
  one_factor <- function(column) {
    terms <- step$levels[[column]]
    levels <- attr(terms, "values")
    rows <- tibble::tibble(factor(levels, levels, ordered = attr(terms, "dataClasses")[[1]] == "ordered"),
                           .name_repair = function(name) column)
    step$levels <- step$levels[column]
    coded <- recipes::bake(step, rows)
    coded <- as.matrix(coded[names(coded) != column])
    list(kind = "dummies", column = column, levels = levels, outputs = colnames(coded), coding = coded)
  }
  lapply(names(step$levels), one_factor)
}

recipe_components <- function(step) {
  if (!length(step$columns) || step$num_comp == 0) return(NULL)
  need_packages("A recipe", "recipes")
  outputs <- recipes::names0(min(step$num_comp, ncol(step$res$rotation)), step$prefix)
  components(step$res$rotation, step$res$center, step$res$scale, outputs)
}

# The step is shown every month and weekday, so that their names are its own.
recipe_dates <- function(step) {
  need_packages("A recipe", "recipes")
  unknown <- setdiff(step$features, c("year", "doy", "mday", "week", "semester", "quarter", "dow", "month"))
  if (length(unknown)) return(unknown_step(paste("step_date's", unknown)))
  rows <- tibble::as_tibble(lapply(named_by_itself(step$columns), function(column) as.Date("2024-01-01")))
  baked <- recipes::bake(step, rows)
  one_feature <- function(column, feature) {
    output <- paste(column, feature, sep = "_")
    list(kind = "date", column = column, feature = feature, output = output, labels = levels(baked[[output]]))
  }
  pairs <- expand.grid(feature = step$features, column = unname(step$columns), stringsAsFactors = FALSE)
  unname(Map(one_feature, pairs$column, pairs$feature))
}

recipe_mutations <- function(step) {
  need_packages("A recipe", "rlang")
  expressions <- lapply(step$inputs, rlang::quo_squash)
  names(expressions) <- ifelse(names(expressions) == "", vapply(expressions, deparse1, ""), names(expressions))
  for_each_column(expressions, "mutate", function(expression) list(tree = to_tree(expression)))
}

recipe_step <- function(step) {
  if (isTRUE(step$skip)) return(NULL) # it was for the training rows alone
  snapped <- function(lambdas, powers) {
    for (power in powers) lambdas[which(abs(lambdas - power) < 0.001)] <- power
    lambdas
  }
  switch(class(step)[1],
    step_center = centring(step$means),
    step_scale = scaling(step$sds),
    step_normalize = c(centring(step$means), scaling(step$sds)),
    step_range = c(
      to_range(step$ranges, step$min, step$max),
      if (!isFALSE(step$clipping))
        for_each_column(named_by_itself(colnames(step$ranges)), "clip",
                        function(column) list(lower = step$min, upper = step$max))),
    step_log = for_each_column(named_by_itself(step$columns), "log", function(column)
      list(base = step$base, offset = step$offset, signed = isTRUE(step$signed))),
    step_sqrt = for_each_column(named_by_itself(step$columns), "sqrt", function(column) NULL),
    step_BoxCox = powers(snapped(step$lambdas, 0), "box_cox"),
    step_YeoJohnson = powers(step$lambdas, "yeo_johnson"),
    step_dummy = recipe_dummies(step),
    step_pca = recipe_components(step),
    step_impute_mean = filling(step$means),
    step_impute_median = filling(step$medians),
    step_impute_mode = recoding(as.list(step$modes), function(mode) list(missing = mode)),
    step_other = recoding(Filter(function(each) each$collapse, step$objects),
                          function(each) list(keep = each$keep, other = each$other)),
    step_novel = recoding(step$objects, function(levels) list(keep = c(levels), other = step$new_level)),
    step_unknown = recoding(step$objects, function(levels)
      list(keep = c(levels, step$new_level), missing = step$new_level)),
    step_relevel = known_levels(step$objects),
    step_mutate = recipe_mutations(step),
    step_date = recipe_dates(step),
    # These only remove columns, which the fit then never asks for.
    step_rm = , step_zv = , step_nzv = , step_corr = , step_lincomb = NULL,
    unknown_step(class(step)[1]))
}

recipe_steps <- function(recipe) do.call(c, lapply(recipe$steps, recipe_step))

workflow_steps <- function(model, workspace) {
  if (length(model$post$actions)) return(unknown_step("a workflow's postprocessing"))
  blueprint <- model$pre$mold$blueprint
  if (!is.null(blueprint$recipe)) {
    # A workflow makes a gap of a level that it has not seen, before its recipe can fill or name that.
    steps <- recipe_steps(blueprint$recipe)
    answers_gaps <- any(vapply(steps, function(step) step$kind %in% c("recode", "fill", "mutate"), NA))
    levels <- Filter(length, lapply(blueprint$ptypes$predictors, levels))
    return(c(if (answers_gaps && !isTRUE(blueprint$allow_novel_levels)) known_levels(levels), steps))
  }
  if (is.null(blueprint$terms)) return(NULL)
  if (blueprint$indicators != "traditional")
    return(unknown_step(paste0("a blueprint with indicators = \"", blueprint$indicators, "\"")))
  levels <- c(blueprint$levels, lapply(blueprint$ptypes$predictors, levels))
  formula_step(list(terms = blueprint$terms$predictors, xlevels = levels), workspace)
}

model_steps <- function(found, workspace) {
  model <- found$model
  if (!is.null(found$pca)) return(list(component_step(found$pca)))
  if (inherits(model, "workflow")) return(workflow_steps(model, workspace))
  if (inherits(model, "Learner")) {
    settings <- intersect(names(model$state$param_vals), c("dimen", "predict.method", "predict.prior"))
    return(if (length(settings)) unknown_step(paste0("mlr3's ", settings)))
  }
  if (!inherits(model, "train")) return(NULL)
  if (!model$method %in% c("lda", "lda2", "qda", "glm", "multinom"))
    return(unknown_step(paste0("caret's method \"", model$method, "\"")))
  c(recipe_steps(model$recipe), if (!is.null(model$terms)) formula_step(model, workspace),
    caret_steps(model$preProcess))
}

# The name of the response, where a wrapper gave its inner fit another.
response_name <- function(model) {
  if (inherits(model, "workflow")) return(names(model$pre$mold$blueprint$ptypes$outcomes))
  if (!inherits(model, "train")) return(NULL)
  roles <- model$recipe$var_info
  if (is.null(model$terms)) roles$variable[roles$role == "outcome"]
  else all.vars(as_columns(model$terms[[2]]))
}

# A logit's coefficients, and the steps of its own formula. One that R could not estimate is 0.
logit_for_import <- function(fit, classes, workspace) {
  if (!inherits(fit, "multinom") && !identical(fit$family$link, "logit")) return(NULL)
  if (inherits(fit, "multinom")) need_packages("A multinom model", "nnet")
  coefficients <- cbind(0, t(rbind(coef(fit))))
  coefficients[is.na(coefficients)] <- 0
  is_slope <- rownames(coefficients) != "(Intercept)"
  names <- rownames(coefficients)[is_slope]
  has_offset <- !is.null(attr(fit$terms, "offset")) || !is.null(fit$call$offset)
  chances <- as.matrix(fit$fitted.values)
  if (ncol(chances) == 1) chances <- cbind(1 - chances, chances)
  weights <- if (inherits(fit, "glm")) fit$prior.weights else fit$weights
  counts <- pmax(round(colSums(chances * if (length(weights)) c(weights) else 1)), 1)
  c(list(classes = classes, counts = counts, prior = counts / sum(counts), names = names,
         intercepts = colSums(coefficients[!is_slope, , drop = FALSE]),
         slopes = coefficients[is_slope, , drop = FALSE], call = call_without_data(fit$call),
         steps = if (has_offset) unknown_step("an offset") else formula_step(fit, workspace, names)),
    formula_parts(fit, workspace))
}

describe_for_import <- function(path, sha256, object) {
  description <- describe(path, sha256, object)
  found <- find_model(path, sha256, object)
  file <- read_file(path, sha256)
  fit <- inner_fit(found$model)
  is_short <- function(value) is.atomic(value) && (!is.object(value) || inherits(value, "Date")) && length(value) %in% 1:20
  logit <- if (inherits(fit, c("glm", "multinom"))) logit_for_import(fit, description$classes, file$workspace)
  is_known <- !is.null(description$mass) || !is.null(logit)
  c(description,
    list(steps = if (is_known) c(model_steps(found, file$workspace), logit$steps),
         fitted_logit = logit, response = response_name(found$model),
         method = if (inherits(fit, "glm")) paste("a glm of the", fit$family$link, "link")
           else if (inherits(found$model, "train")) paste("caret's", found$model$method)
           else paste("of class", class(found$model)[1]),
         constants = lapply(Filter(is_short, as.list(file$workspace)), to_tree)))
}
