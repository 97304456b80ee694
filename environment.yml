# ldastats with live R:  conda env create -f environment.yml
name: ldastats
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - r-base
  - r-mass
  - r-nnet
  # Only to audit or import models made with them
  - r-caret
  - r-recipes
  - r-parsnip
  - r-workflows
  # Only to audit PLS-DA and shrunken centroids against a refit
  - r-pls
  - r-pamr
  - rpy2
  - pip
  - pip:
      - -e .[dev]
