# `make docs` builds this site into site/. A new page needs one line under `nav`.
site_name: Peaktower
site_description: Reinforcement-learning environments, bots and benchmarks for TriPeaks and tower poker
use_directory_urls: false

nav:
  - Home: index.md
  - Games and environments:
      - rules.md
      - TriPeaks: tripeaks.md
      - Tower poker: tower-poker.md
      - batches.md
      - jax.md
      - libraries.md
      - openspiel.md
  - Bots and training:
      - bots.md
      - hints.md
      - solvers.md
      - search.md
      - training.md
      - networks.md
      - datasets.md
      - language-models.md
      - puzzles.md
  - Measuring:
      - benchmarking.md
      - analysis.md
      - variants.md
      - series.md
      - papers.md
      - strength.md
      - baselines.md
      - speed.md
  - Playing and storing:
      - table.md
      - people.md
      - serving.md
      - formats.md
  - architecture.md
  - API reference:
      - api/envs.md
      - api/agents.md
      - api/arena.md
      - api/evaluators.md
      - api/experiments.md
      - api/app.md

theme:
  name: material
  font: false # The theme's fonts would come from the internet.
  palette:
    primary: teal
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          # The Makefile fills this folder with links to the six packages, under the name `peaktower`.
          paths: [.venv/docs]
          options:
            extensions: [griffe_sphinx] # reads the `#:` comments on attributes
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            line_length: 72
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
