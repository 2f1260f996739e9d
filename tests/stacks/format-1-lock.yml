version: 1
metadata:
  content_hash:
    linux-64: '0'
  channels:
  - url: https://example.org/forge
    used_env_vars: []
  platforms:
  - linux-64
  sources:
  - small.yml
  custom_metadata:
    nbkit: '{"format": 1, "name": "small", "variables": {"GREETING": "hello"}, "modules": ["gcc/12"], "recipe": {"locked":
      [{"name": "mine", "version": "0.1", "manager": "pip", "url": "file:///srv/mine", "is_editable": true}]}}'
package:
- name: python
  version: 3.9.23
  manager: conda
  platform: linux-64
  dependencies:
    tzdata: ''
  url: https://example.org/forge/linux-64/python-3.9.23-hc30ae73_0_cpython.conda
  hash:
    sha256: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
  category: main
  optional: false
- name: horovod
  version: 0.28.1
  manager: pip
  platform: linux-64
  dependencies: {}
  url: https://example.org/horovod-0.28.1.tar.gz
  hash:
    sha256: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb
  category: build
  optional: true
