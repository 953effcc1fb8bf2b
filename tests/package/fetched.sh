#!/usr/bin/env bash
# Usage: fetched.sh SOURCE CMAKE_OPTION...
# Builds the examples with Clang, taking Sennit through FetchContent from a git repository of the working files.
source "$(dirname "$0")/common.sh"
source=$1

if ! command -v clang++ >/dev/null; then
  echo "skipped: there is no clang++"
  exit 77
fi

git init --quiet --initial-branch main repository
cp -r "$source"/{CMakeLists.txt,cmake,core,backends,kernels} repository
git -C repository add --all
git -C repository -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit --quiet --message Snapshot

build_and_run_examples "$source/examples" -DSENNIT_GIT_URL="file://$scratch/repository" \
  -DCMAKE_CXX_COMPILER=clang++ -DSENNIT_WERROR=ON \
  -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 "${@:2}"
