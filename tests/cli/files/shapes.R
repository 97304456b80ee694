# Writes shapes.RData: the rows of ../../faults/rows.csv, as R may hold them.
rows <- read.csv("../../faults/rows.csv")
x <- as.matrix(rows[-1])
kind <- rows$kind
gap <- function(values) replace(values, 1:3, NA)
with_column <- function(name, values) `[[<-`(rows, name, value = values)
spss <- function(values, ...) structure(values, ..., class = c("haven_labelled_spss", "haven_labelled"))
codes <- match(kind, c("a", "b", "c"))

gaps <- list(
  text = with_column("kind", gap(kind)),
  text_of_integers = with_column("kind", as.character(gap(codes))),
  text_of_doubles = with_column("kind", as.character(gap(codes + 0))),
  factor = with_column("kind", addNA(factor(gap(kind)))),
  double = with_column("x1", gap(rows$x1)),
  integers = list(m = `storage.mode<-`(gap(round(100 * x)), "integer"), kind = kind),
  na_range = with_column("x1", spss(replace(rows$x1, 1:3, 97:99), na_range = c(90, Inf))),
  na_text = with_column("kind", spss(replace(kind, 1:3, "x"), na_values = "x")),
  na_code = with_column("kind", spss(
    replace(codes, 1:3, 9L), labels = c(a = 1L, b = 2L, c = 3L, none = 9L), na_values = 9L
  ))
)
whole <- list(
  bare = list(x = unname(x), kind = kind, about = "text", wavelengths = 1:3),
  framed = list(x = rows[-1], kind = factor(kind)),
  twice = list(u = cbind(v = x[, 1], w = x[, 2]), z = cbind(v = x[, 3]), kind = kind),
  matrix = cbind(x, kind = codes),
  labelled = with_column("kind", structure(codes, labels = c(low = 1L, mid = 2L, high = 3L)))
)
refused <- list(refused = with_column("x1", structure(replace(rows$x1, 1:3, 99), labels = c(Refused = 99))))
save(gaps, whole, refused, x, kind, file = "shapes.RData")
