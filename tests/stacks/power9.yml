name: power9
channels:
  - https://opence.example.org
dependencies:
  - cudatoolkit=10.2.89=1.gabc
  - cudnn=8.0.5_10.2=h0000001_1
  - keras=2.6.0=pyh0000002_1
  - ld_impl_linux-ppc64le=2.36.1=h0000003_2
  - mpich=3.4.2=h0000004_100
  - nccl=2.8.3=cuda10.2_3
  - numpy=1.19.5=py38h0000005_1
  - python=3.8.12=h0000006_2_cpython
  - tensorflow=2.6.0=cuda10.2_py38_1
