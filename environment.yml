# conda env create -f environment.yml
# tests/test_project.py holds this list equal to the one in pyproject.toml.
name: labkit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  - openjdk=21
  - cloudpickle>=3.0
  - python-duckdb>=1.4
  - filelock>=3.16
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - msgspec>=0.19
  - nbclient>=0.10
  - nbformat>=5.10
  - nbval>=0.11
  - numpy>=2.0
  - orjson>=3.10
  - pandas>=2.2
  - platformdirs>=4.2
  - psutil>=6.0
  - pyarrow>=19
  - pytest>=8.3
  - setuptools>=75
  - tqdm>=4.66
  - pip
  - pip:
      # conda-forge has no mrjob. The kit itself brings pyspark and the test tools.
      - mrjob==0.7.4
      - standard-pipes; python_version >= '3.13'
      - -e .[engines,test]
