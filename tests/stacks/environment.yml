name: demo
channels:
  - conda-forge
dependencies:
  - cudatoolkit=11.2.2
  - numpy=1.21.4
  - python=3.9.7
  - pip:
      - tensorflow==2.7.0
