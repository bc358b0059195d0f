format: jb-book
root: book/index
parts:
  - caption: The report
    chapters:
      - file: book/leakage
      - file: notebooks/senti
      - file: notebooks/wrappers
      - file: notebooks/rbfr
      - file: notebooks/tuning
      - file: notebooks/termite
      - file: notebooks/head_to_head
  - caption: How we tested
    chapters:
      - file: book/protocol
      - file: book/corpora
  - caption: Manual
    chapters:
      - file: book/manual/install
      - file: book/manual/rerun
      - file: book/manual/study
      - file: book/manual/files
      - file: book/manual/pipelines
      - file: book/manual/own-method
      - file: book/manual/add-a-paper
  - caption: Reference
    chapters:
      - file: book/api
      - file: book/performance
      - file: book/status
      - file: book/bibliography
