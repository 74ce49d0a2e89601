#!/bin/bash
# The own tests of the Go binding github.com/mattn/go-tflite, compiled against our headers.
# shellcheck source=tests/clients/common.sh
source "$(dirname "$0")/../common.sh"

export CGO_CFLAGS=-I$prefix/include CGO_LDFLAGS=-L$prefix/lib LD_LIBRARY_PATH=$prefix/lib
export GOFLAGS="-mod=mod -buildvcs=false"
go test -count=1 -v github.com/mattn/go-tflite
