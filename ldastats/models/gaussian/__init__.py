"""What LDA and QDA share: their options, principal components, results and import from R."""
