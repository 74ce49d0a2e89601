#!/bin/bash
# Uses each package as its user would, from outside the checkout: run.sh [CHECK...].
# The archives and the Debian packages must have been made. fetch_content builds the last commit.
set -euo pipefail
unset LD_LIBRARY_PATH

root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
version=$(sed -n 's/^Version: //p' "$root/build/pkgconfig/anabranch.pc")
program=$root/tests/clients/c/digits.c

fail() { echo "$*" >&2 && exit 1; }
quietly() { "$@" >log.txt 2>&1 || fail "$(cat log.txt)"; }
check_digits() { "$root/tests/clients/check_digits.py" "$@"; }

# check_project NAME CMAKE_ARGUMENT...: builds and runs one of the projects next to this file.
check_project() {
  cp -R "$root/tests/package/$1" project
  cp "$program" project
  quietly cmake -S project -B project/build -G "Unix Makefiles" "${@:2}"
  quietly cmake --build project/build --parallel "$(nproc)"
  check_digits project/build/digits
}

# check_tree PREFIX: the command line, pkg-config and find_package all work from there.
check_tree() {
  quietly "$1/bin/anabranch" inspect "$root/examples/digits/model"
  echo Ａß >wide.txt
  "$1/bin/anabranch" run "$root/tests/data/text/fold" --input wide.txt | grep -q ass ||
    fail "The module unicode does not work"
  for name in anabranch tensorflow; do
    # shellcheck disable=SC2046 # One word for each flag.
    cc "$program" -o digits -Wl,-rpath,"$1/lib" \
      $(PKG_CONFIG_LIBDIR=$1/lib/pkgconfig pkg-config --cflags --libs $name)
    check_digits ./digits
  done
  cc "$root/tests/package/lite.c" -o lite -I"$1/include" -L"$1/lib" -Wl,-rpath,"$1/lib" -ltensorflowlite_c
  ./lite "$root/tests/data/tflite/calls.tflite"
  check_project find_package -DCMAKE_PREFIX_PATH="$1"
}

# check_server PREFIX: it answers, and ends well.
check_server() {
  "$1/bin/tensorflow_model_server" --version | grep -q ModelServer || fail "No tensorflow_model_server"
  coproc server { exec "$1/bin/anabranch" serve "$root/examples/digits/model" --port 0; }
  local pid=$server_PID reply
  reply=$(bash -c "$(grep -m1 curl <&"${server[0]}")" 2>&1) || true
  kill "$pid" && wait "$pid"
  [[ $reply == *outputs* ]] || fail "The server said: $reply"
}

check_server_archive() {
  tar -xzf "$root/build/packages/anabranch-server-$version-linux-$(uname -m).tar.gz"
  check_self_contained "$PWD"
  check_server "$PWD"
}

check_self_contained() {
  local outside
  outside=$(ldd "$1"/bin/* "$1"/lib/*.so* | grep '=>' | grep -vF "=> $1/" |
    grep -vE '^\s(libc|libm|libdl|libpthread|librt)\.so' || true)
  [[ -z $outside ]] || fail "The archive needs more from the system: $outside"
}

check_install() {
  quietly cmake --install "$root/build" --prefix "$PWD/first"
  mv first moved
  check_tree "$PWD/moved"
  ! grep -rIl "$root" moved || fail "Those files name the checkout"
}

check_archive() {
  mkdir tree
  tar -xzf "$root/build/packages/anabranch-$version-linux-$(uname -m).tar.gz" -C tree
  check_tree "$PWD/tree"

  check_self_contained "$PWD/tree"
  local bytes
  ! ls tree/lib | grep -vE '^(libtensorflow|libanabranch|cmake$|pkgconfig$)' ||
    fail "Those libraries have no private name"
  ! grep -F .symtab <(readelf --sections tree/bin/* tree/lib/*.so*) || fail "Not stripped"
  [[ -s tree/LICENSE ]] || fail "No licence"
  grep -q protobuf tree/THIRD_PARTY_LICENSES || fail "No licences of the bundled libraries"

  bytes=$(ldd tree/lib/libtensorflowlite_c.so | grep -o "$PWD/tree/[^ ]*" |
    xargs cat tree/lib/libtensorflowlite_c.so | wc --bytes)
  echo "The libraries and all that they load at the start take $bytes bytes"
  ((bytes <= 20000000)) || fail "That is more than 20 MB"
  bytes=$(($(du --bytes --summarize tree/lib | cut -f1) - bytes))
  ((bytes <= 8000000)) || fail "The modules media and unicode take $bytes bytes, more than 8 MB"
}

# Unpacks the package rather than change the machine; apt says whether it could be installed.
check_deb() {
  local deb=$root/build/packages/anabranch_${version}_$(dpkg --print-architecture).deb
  local cluster=${deb/anabranch_/anabranch-cluster_}
  quietly apt-get install --simulate "$deb" "$cluster"
  [[ $(dpkg-deb --field "$deb" Depends) == 'libc6 (>= 2.28)' ]] || fail "It needs more than glibc"
  dpkg-deb --extract "$deb" tree
  dpkg-deb --extract "$cluster" tree
  check_tree "$PWD/tree/usr"
  rm digits && cp -R "$root/examples/digits" .
  "$root/tests/package/cluster.py" tree/usr/bin/anabranch
  # Open MPI must be told that root, as in a container, may run it.
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 quietly mpirun.openmpi --oversubscribe -n 2 \
    tree/usr/bin/anabranch train digits/model --input digits/pixels.npy --labels digits/labels.npy \
    --loss cross-entropy --epochs 1 --output tuned
  [[ $(grep -c '^wrote' log.txt) == 1 ]] || fail "MPI's processes did not train together: $(cat log.txt)"
  check_server "$PWD/tree/usr"
}

check_fetch_content() {
  check_project fetch_content -DURL="file://$root" -DCOMMIT="$(git -C "$root" rev-parse HEAD)"
  quietly cmake --install project/build --prefix "$PWD/installed"
  [[ ! -e installed ]] || fail "As a subproject, Anabranch installed files"
}

(($#)) || set -- install archive server_archive deb fetch_content
for check in "$@"; do
  echo "== $check"
  mkdir "$scratch/$check"
  cd "$scratch/$check"
  "check_$check"
done
echo "packages: $# passed, 0 failed"
