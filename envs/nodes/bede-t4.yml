# Bede's `infer` partition.
# https://github.com/N8-CIR-Bede/documentation/blob/main/hardware/index.rst
# The driver is not published: add it with --driver.
format: 1
system: RHEL 8
arch: ppc64le
cpu: 2 x POWER9
cores: 40
glibc: '2.28'
gpus:
  - {model: Tesla T4, count: 4, capability: '7.5', memory_mib: 16384}
