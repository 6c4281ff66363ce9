format: jb-book
root: book/index
parts:
  - caption: Start here
    chapters:
      - file: notebooks/report
  - caption: Lumping with little data
    chapters:
      - file: notebooks/background
      - file: notebooks/aggregation
      - file: notebooks/study
      - file: notebooks/results
      - file: notebooks/conclusion
      - file: notebooks/model
      - file: notebooks/lumping
      - file: notebooks/lucky
      - file: notebooks/proofs
  - caption: Reference
    chapters:
      - file: book/references
