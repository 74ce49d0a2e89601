# Unmodified clients of libtensorflow, TFLite and TensorFlow Serving. They need their languages'
# toolchains and registries. OWN_TESTS=1 adds the test suites of TensorFlow's Rust and Go bindings.

all_clients := $(addprefix client-,c go node rust serving tflite-go tflite-python tflite-rust)
.PHONY: clients $(all_clients)

clients: $(all_clients)

$(filter-out client-serving,$(all_clients)): build
$(all_clients): client-%:
	tools/install-packages python3 $(client_packages)
	tests/clients/$*/run.sh $(if $(OWN_TESTS),--own-tests)

client-serving: modules
client-serving: client_packages = curl $(if $(shell command -v go),,golang-go)
client-serving: export CONFORMANCE := $(abspath $(CONFORMANCE))
client-rust: client_packages = jq libssl-dev pkgconf
client-tflite-python: client_packages = espeak-ng sox
client-tflite-rust: client_packages = jq libclang-dev libcurl4-openssl-dev libssl-dev pkgconf
