version: 1
metadata:
  platforms: [linux-ppc64le, linux-64]
package:
- name: numpy
  version: 1.19.5
  manager: conda
  platform: linux-ppc64le
  url: https://example.org/forge/linux-ppc64le/numpy-1.19.5-py39he089932_1.conda
- name: numpy
  version: 1.21.4
  manager: conda
  platform: linux-64
  url: https://example.org/forge/linux-64/numpy-1.21.4-py39hdbf815f_0.conda
- name: cudatoolkit
  version: 11.2.2
  manager: conda
  platform: linux-64
  url: https://example.org/forge/linux-64/cudatoolkit-11.2.2-he111cf0_9.conda
- name: tensorflow
  version: 2.7.0
  manager: pip
  platform: linux-64
  url: https://example.org/tensorflow-2.7.0-cp39-cp39-manylinux2010_x86_64.whl
