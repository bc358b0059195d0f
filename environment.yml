name: sentilab
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.11
  - jupyter-book>=1.0.4,<2
  - jupyterlab>=4
  - nltk>=3.9.1
  - numba>=0.61
  - numpy>=2.0.2
  - papermill>=2.6
  - scikit-learn>=1.8,<1.10
  - scipy>=1.15
  - seaborn>=0.13.2
  - make
  - pip
  # pip adds the rest. With constraints.txt it would replace the packages above.
  - pip:
      - -e .[book,cluster,lab,reviews,dev]
