# conda env create -f environment.yml, or micromamba create -f environment.yml
name: kube-scheduler-workbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - beautifulsoup4>=4.13.1
  - cloudpickle>=3.1
  - distributed>=2025.1
  - filelock>=4.0
  - ipykernel>=6.29.5
  - ipython>=8.12
  - ipywidgets>=8.1
  - jupyter_client>=8.6
  - jupyterlab>=4.2
  - lazy-loader>=0.4
  - loky>=3.5
  - matplotlib-base>=3.9
  - matplotlib-inline>=0.1.6
  - nbconvert-core>=7.16.5
  - nbformat>=5.7
  - numpy>=2.0
  - packaging>=24.2
  - pandas>=2.2.2
  - papermill>=2.6
  - pooch>=1.8
  - psutil>=6.0
  - pyarrow>=17
  - pydantic>=2.11
  - pydantic-core>=2.33
  - pygments>=2.13
  - python-dateutil>=2.9
  - pyyaml>=6.0
  - scipy>=1.15
  - typer>=0.19
  - gymnasium>=1.0
  - hatchling
  - hypothesis>=6.120
  - nbval>=0.11
  - pytest>=8
  - pytest-xdist>=3.8
  # Where conda-forge has no build of the next three, leave them out: see docs/development.md.
  - etcd  # lab only
  - kubernetes-client=1.34.3  # lab only
  - kubernetes-server=1.34.3  # lab only
  - pip
  - pip:
      - cel-expr-python>=0.1.4
      - --editable .
