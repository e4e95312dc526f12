# What the extension lessons add. Solr and MySQL are for Linux and macOS.
# conda env update -n labkit -f environment-extras.yml
name: labkit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - apache-solr>=10
  - mysql-server
  - pip
  - pip:
      - -e .[extras]
