site_name: sdpca
site_description: Maximum Variance Unfolding, with a proof of how near the optimum each answer is
strict: true
hooks: [docs/theme/hooks.py]
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false  # Web fonts would need the network.
  icon:
    logo: material/vector-triangle
  palette:
    primary: indigo
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.follow]
extra_css: [theme/style.css]
extra:
  # The offline plugin fetches a script from the web unless one of this name is listed.
  polyfills: [theme/iframe-worker.js]

# The hooks add the generated reference.
nav:
  - Start:
      - Overview: index.md
      - tutorial.md
      - gallery.md
      - choosing.md
      - notebooks.md
  - Embedding: [unfolding.md, pictures.md, graphs.md, models.md, scaling.md, method.md]
  - Other tasks:
      - localization.md
      - dimension.md
      - comparing.md
      - speech.md
      - speech-corpora.md
      - kernels.md
      - neighbors.md
      - classification.md
  - Measurements: [benchmarks.md, suite.md]
  - Maintaining: [architecture.md, development.md]
  - Reference: [command-line.md, files.md, api.md]
not_in_nav: /suite/

validation:
  omitted_files: warn
  anchors: warn
  absolute_links: warn
  unrecognized_links: warn

markdown_extensions:
  - tables
  - pymdownx.arithmatex:
      generic: true
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # GitHub's anchors, so that one link serves in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [., solvers]
          options:
            docstring_style: numpy
            docstring_options:
              warnings: false  # Parameters that share a description share an entry, as NumPy's style allows.
            docstring_section_style: list
            extensions: [docs/theme/docstrings.py]
            filters: ["!^_"]
            inherited_members: true
            line_length: 90
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true
