# Bede's `gpu` partition.
# https://github.com/N8-CIR-Bede/documentation/blob/main/hardware/index.rst
# The driver is not published: add it with --driver.
format: 1
system: RHEL 8
arch: ppc64le
cpu: 2 x POWER9
cores: 32
glibc: '2.28'
gpus:
  - {model: Tesla V100, count: 4, capability: '7.0', memory_mib: 32768}
