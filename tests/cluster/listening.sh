# Where a worker on beta can be reached from alpha. It runs under two-hosts, with $ANABRANCH set.
cluster() { echo "{\"worker\": [\"$1\"]}" >"$hosts/$1.json" && echo "$hosts/$1.json"; }
fail() { echo "$*" >&2 && exit 1; }

# serve ADDRESS FLAG...: returns once it listens.
serve() {
  local line=
  read -r line < <(on beta "$ANABRANCH" worker --cluster "$(cluster "$1")" "${@:2}") || true
  [[ $line == *listens* ]] || fail "no worker started as $1"
}
reaches() {
  "$ANABRANCH" run examples/digits/model --input examples/digits/pixels.csv --top 1 \
    --cluster "$(cluster "$1")" --worker-timeout "$2" 2>/dev/null | grep -q '^[0-9],'
}

serve beta:2001 --insecure
reaches beta:2001 20 || fail "a worker whose name resolves to 127.0.1.1 is out of reach"

# The cluster knows it by the address of a gateway or a service, which is no address of its host.
serve 10.9.9.9:2002 --insecure
reaches beta:2002 20 || fail "a worker behind a gateway is out of reach"

serve localhost:2003 --insecure
! reaches beta:2003 1 || fail "a worker on loopback was reached from another host"

serve beta:2004 --listen 127.0.0.1
! reaches beta:2004 1 || fail "--listen did not keep a worker to loopback"

refusal=$(on beta "$ANABRANCH" worker --cluster "$(cluster beta:2005)" 2>&1) && fail "no refusal"
[[ $refusal == *"without TLS"* ]] || fail "$refusal"
