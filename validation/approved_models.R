# Models as people save them, fitted to rows.csv. Each refused one is named by its error's words.

suppressMessages({library(caret); library(recipes); library(workflows); library(parsnip)})
d <- read.csv("rows.csv", stringsAsFactors = TRUE)
d$day <- as.Date(d$day); d$since <- as.Date(d$since)
d$flag <- d$flag == "True"
whole <- na.omit(d)
none <- trainControl(method = "none")
logit <- function(steps, ...) fit(add_recipe(workflow(spec = logistic_reg()), steps, ...), d)
novel <- hardhat::default_recipe_blueprint(allow_novel_levels = TRUE)
set.seed(1)

approved <- list(
  glm = glm(two ~ log(p) + x * f + poly(z, 2) + flag, binomial, whole),
  glm_aliased = glm(two ~ x + I(2 * x) + relevel(f, ref = "b") - 1, binomial, whole),
  glm_contrasts = glm(two ~ f + ifelse(is.na(x), 0, x), binomial, d, contrasts = list(f = "contr.sum")),
  glm_dates = glm(two ~ x + day + as.numeric(day - since) + I(day > as.Date("2021-06-01")) +
    log(as.numeric(difftime(day, as.Date("2010-01-01"), units = "weeks"))) + months(since) +
    as.numeric(format(day, "%j")), binomial, whole),
  lda_dates = MASS::lda(three ~ x + day + weekdays(as.Date(since)), whole),
  multinom = nnet::multinom(three ~ x + sqrt(p) + f, whole, trace = FALSE),
  multinom_two = nnet::multinom(two ~ x + z + day + factor(flag), whole, trace = FALSE, decay = 0.1),
  caret_glm = train(two ~ x + log(p) + f, whole, method = "glm", preProcess = c("center", "scale"), trControl = none),
  caret_multinom = train(three ~ x + z + p, whole, method = "multinom", preProcess = "pca", trace = FALSE,
    trControl = none, tuneGrid = data.frame(decay = 0)),
  caret_median = train(three ~ x + z + p + f, d, method = "lda", na.action = na.pass,
    preProcess = c("medianImpute", "center", "scale"), trControl = none),
  caret_lda2 = train(three ~ x + z + p, whole, method = "lda2", trControl = none, tuneGrid = data.frame(dimen = 1)),
  caret_recipe = train(recipe(three ~ x + z + f, d) |> step_impute_mean(x) |> step_impute_mode(f) |>
    step_other(f, threshold = 0.2) |> step_dummy(f), d, method = "qda", trControl = none),
  rfe = rfe(whole[c("x", "z", "p")], whole$three, sizes = 2,
    rfeControl = rfeControl(functions = ldaFuncs, method = "cv", number = 2)),
  rfe_formula = rfe(two ~ x + z + p, whole, sizes = 2,
    rfeControl = rfeControl(functions = lrFuncs, method = "cv", number = 2)),
  workflow_formula = fit(workflow(three ~ x + f, multinom_reg()), whole),
  workflow_gaps = logit(recipe(two ~ x + z + p + f, d) |> step_log(p) |> step_impute_median(x, p) |>
    step_unknown(f) |> step_other(f, threshold = 0.1) |> step_dummy(f) |> step_normalize(x, z)),
  workflow_novel = logit(recipe(two ~ z + f, d) |> step_novel(f) |> step_impute_mode(f) |>
    step_dummy(f), blueprint = novel),
  workflow_mutate = logit(recipe(two ~ x + z + p + f + flag, d) |>
    step_mutate(ratio = z / p, high = as.numeric(flag & ratio > 0), f = relevel(f, "b"),
    x = if_else(is.na(x), 0, pmin(x, 2))) |> step_rm(flag) |> step_dummy(f)),
  workflow_dates = logit(recipe(two ~ z + day + since, d) |> step_mutate(age = as.numeric(day - since)) |>
    step_date(day, features = c("dow", "month", "year", "quarter", "week")) |> step_rm(day, since) |>
    step_dummy(all_nominal_predictors())))

refused <- list(
  `probit link` = glm(two ~ x, binomial("probit"), whole),
  `an offset` = glm(two ~ x + offset(z), binomial, whole),
  step_impute_knn = logit(recipe(two ~ x + z, d) |> step_impute_knn(x)),
  rank = logit(recipe(two ~ z, d) |> step_mutate(z = rank(z))),
  `caret's knn` = train(two ~ z, whole, method = "knn", trControl = none))

dir.create("refused")
for (name in names(approved)) saveRDS(approved[[name]], paste0(name, ".rds"))
for (name in names(refused)) saveRDS(refused[[name]], paste0("refused/", name, ".rds"))
