"""From a stack to an environment: find, create, cache, activate."""
