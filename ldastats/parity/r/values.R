# Values on their way between Python and R. Data and labels arrive as values, never as code.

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
       MASS = utils::packageDescription("MASS")$Version,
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

# A column arrives as numbers, as days, as seconds with their zone, or as codes with their levels
# and the type to give them.
as_column <- function(column) {
  with_na <- function(numbers) replace(numbers, is.na(numbers), NA) # a gap arrives as NaN
  if (!is.list(column)) return(with_na(column))
  if (!is.null(column$days)) return(.Date(with_na(column$days)))
  if (!is.null(column$seconds)) return(.POSIXct(with_na(column$seconds), column$zone))
  values <- column$levels[column$codes]
  switch(column$type,
         logical = values == "TRUE",
         character = values,
         factor(values, levels = column$levels, ordered = column$type == "ordered"))
}

# Classes return as codes with their levels, which is much faster than text for many rows.
as_codes <- function(classes) {
  classes <- as.factor(classes)
  list(codes = as.integer(classes), levels = levels(classes))
}
