title: sentilab
author: the sentilab contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "_build", "**.ipynb_checkpoints"]
bibtex_bibfiles: [book/references.bib]

execute:
  execute_notebooks: force
  timeout: 600
  allow_errors: false

latex:
  use_jupyterbook_latex: false  # it would keep the pages from building in parallel

html:
  use_multitoc_numbering: false

sphinx:
  extra_extensions:
    - sentilab.report.book
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
  config:
    autodoc_typehints: none
    bibtex_reference_style: author_year
    html_context: {default_mode: auto}
    html_css_files: [book.css]
    html_static_path: [book/_static]
    html_theme_options:
      navbar_persistent: []
      use_download_button: true
    nb_code_prompt_hide: Hide code
    nb_code_prompt_show: Show code
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    myst_heading_anchors: 3
    napoleon_use_ivar: true
    strip_signature_backslash: true  # or a name such as best_params_ loses its last sign
