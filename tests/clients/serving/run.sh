#!/bin/bash
# TensorFlow Serving's Python client, curl and grpcurl call every method of our server.
# shellcheck source=tests/clients/common.sh
source "$(dirname "$0")/../common.sh"

python3 -m venv venv
venv/bin/pip install --quiet --no-compile --requirement requirements.txt
# It asks for the TensorFlow that has GPUs, and needs only the messages.
venv/bin/pip install --quiet --no-deps tensorflow-serving-api==2.19.1
test -x grpcurl || GOBIN=$work go install github.com/fullstorydev/grpcurl/cmd/grpcurl@v1.8.9
PATH=$work:$PATH SERVER=$prefix/bin/tensorflow_model_server MODEL=$root/tests/data/serve/model \
  venv/bin/python -B -m pytest -q -p no:cacheprovider test_clients.py
