"""What a subject is compared with: a refit in R, a model saved in R, or a recording of either."""
