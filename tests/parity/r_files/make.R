# Writes the files beside it, with R's own posteriors for iris:  Rscript make.R
library(MASS)
keep <- function(name, posterior) {
  write.csv(format(posterior[seq(1, 150, 10), ], digits = 17), paste0(name, ".csv"), quote = FALSE)
}
terms <- lda(iris$Species ~ poly(Sepal.Length, 2) + log(Petal.Width) * (Sepal.Width > 3), iris)
quadratic <- qda(as.matrix(iris[1:4]), iris$Species)
keep("terms", predict(terms, iris)$posterior)
keep("quadratic", predict(quadratic, iris[1:4])$posterior)
models <- list(quadratic = quadratic)
save(terms, models, file = "two.RData", compress = "xz")

pca <- prcomp(iris[1:4], scale. = TRUE)
fit <- lda(pca$x[, 1:2], iris$Species)
keep("components", predict(fit, predict(pca, iris)[, 1:2])$posterior)
saveRDS(list(pca = pca, lda = fit), "components.rds")
saveRDS(list(pca = pca, lda = quadratic), "unused_components.rds")

saveRDS(lda(as.integer(Species == "virginica") ~ Petal.Width, iris), "zero_one.rds")
saveRDS(lda(Species ~ cut(Petal.Width, 3) + Sepal.Width, iris), "moving_breaks.rds")
saveRDS(lda(Species ~ rank(Petal.Width), iris), "unknown_function.rds")
saveRDS(lda(ifelse(Species == "setosa", "", "other") ~ Petal.Width, iris), "blank_class.rds")
saveRDS(structure(list(finalModel = quadratic), class = "train"), "wrapped.rds")
