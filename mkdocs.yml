# The manual and the API reference:  pip install ".[docs]" && mkdocs serve
site_name: ldastats
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from another site
  navigation_depth: 3
extra_css: [site.css]
hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
watch: [README.md, ldastats]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /reports/

markdown_extensions:
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options:
              # It misreads a class that has only __new__. The tests check the parameters.
              warn_unknown_params: false
            docstring_section_style: list
            filters: ["!^_"]
            members_order: source
            show_bases: false
            show_overloads: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Overview: index.md
  - Analyse:
      - tutorial.md
      - choosing.md
      - writeup.md
      - unknown.md
      - spectra.md
      - validation.md
      - permutation.md
      - bootstrap.md
      - decisions.md
  - Prove and deploy:
      - parity.md
      - export.md
      - importing.md
      - regression.md
      - production.md
  - Look up:
      - data.md
      - lda.md
      - models.md
      - tables.md
      - plots.md
      - cli.md
      - terms.md
      - theory.md
      - evidence.md
      - formats.md
      - architecture.md
      - CHANGELOG.md
  - API reference:
      - api/index.md
      - api/models.md
      - api/results.md
      - api/evaluation.md
      - api/permutation.md
      - api/summaries.md
      - api/plots.md
      - api/parity.md
      - api/sklearn.md
      - api/exceptions.md
      - api/extend.md
      - api/other.md
