site_name: Huerta
hooks: [docs/mkdocs_hook.py]
use_directory_urls: false  # so that the pictures in HTML tags keep their paths

nav:
  - Home: README.md
  - Guide:
      - docs/guide/train.md
      - docs/guide/network.md
      - docs/guide/algorithm.md
      - docs/guide/compare.md
      - docs/guide/bargaining.md
  - The games:
      - docs/compost.md
      - docs/farming.md
      - docs/components.md
      - docs/watching.md
      - docs/files.md
  - Interfaces:
      - docs/api.md
      - docs/frameworks.md
      - docs/language-models.md
      - docs/datasets.md
  - Agents:
      - docs/training.md
      - docs/gpu.md
      - docs/td.md
      - docs/bots.md
      - docs/populations.md
  - Measuring:
      - docs/arena.md
      - docs/analysis.md
      - docs/protocol.md
      - docs/results.md
  - The project:
      - docs/limits.md
      - docs/public.md
      - docs/reference.md
      - CHANGELOG.md
      - CONTRIBUTING.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # so that a page loads nothing from other hosts
  palette: {primary: green}
  features: [content.code.copy, navigation.sections, navigation.footer]

markdown_extensions:
  - pymdownx.superfences
  - l2m4m:LaTeX2MathMLExtension  # equations become MathML, which browsers draw themselves
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            preload_modules: [tabletop]
            show_labels: false
            show_attribute_values: false
            merge_init_into_class: true
            show_source: false
            show_bases: false
            separate_signature: true
            filters: public
