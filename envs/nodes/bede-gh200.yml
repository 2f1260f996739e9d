# Bede's `gh` partition: Grace Hopper.
# https://github.com/N8-CIR-Bede/documentation/blob/main/hardware/index.rst
# The driver is not published: add it with --driver.
format: 1
system: Rocky Linux 9
arch: aarch64
cpu: NVIDIA Grace
cores: 72
glibc: '2.34'
gpus:
  - {model: NVIDIA GH200, count: 1, capability: '9.0', memory_mib: 98304}
