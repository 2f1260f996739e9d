# Jupyter and nbkit live here. The stack under test gets an environment of its own, in postBuild.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - jupyterlab=4
  - pip
