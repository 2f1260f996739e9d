#!/bin/sh
touch was-executed
GCC_VERSION=8
case "$1" in
  cu11*)
    export CUDA_VERSION="11.2.152-1"  # the default
    LIBCUDA_VERSION=460.32.03
    LIBCUDNN_VERSION='8.1.0.77-1+cuda11.2'; LIBNCCL_VERSION='2.8.4-1+cuda11.2'
    ;;
  cu10*) CUDA_VERSION=10.2.89-1
    LIBCUDNN_VERSION=7.6.5.32-1+cuda10.2
    LIBNCCL_VERSION=2.7.8-1+cuda10.2 ;;
  *) echo "no such variant: don't know $1"; exit 1 ;;
esac
