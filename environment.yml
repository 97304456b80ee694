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
  - rpy2
  - pip
  - pip:
      - -e .[dev]
