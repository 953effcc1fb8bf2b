# Sourced by the package tests: moves to a folder that is removed afterwards, with an empty kernel cache.
set -euo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export SENNIT_CACHE_DIR=$scratch/cache
unset SENNIT_DEVICE LD_LIBRARY_PATH

# build_and_run_examples FOLDER CMAKE_OPTION...
build_and_run_examples() {
  cmake -S "$1" -B examples-build -G Ninja "${@:2}"
  cmake --build examples-build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-2}" -- -k 0
  ctest --test-dir examples-build --no-tests=error --verbose
}
