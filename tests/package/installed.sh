#!/usr/bin/env bash
# Usage: installed.sh SOURCE BUILD
# Makes the packages, unpacks the tarball somewhere else, and uses the command and the library from there.
source "$(dirname "$0")/common.sh"
source=$1
build=$2

pack() { (cd "$build" && cpack -B "$scratch/packages" "$@"); }

pack -G TGZ
mkdir prefix
tar -xzf packages/sennit-*.tar.gz -C prefix --strip-components 1
sennit=$scratch/prefix/bin/sennit

if command -v dpkg-shlibdeps >/dev/null; then
  pack -G DEB -D CPACK_DEBIAN_COMPRESSION_TYPE=zstd
  dpkg-deb --field packages/sennit_*.deb Depends | grep libstdc++
  dpkg-deb --extract packages/sennit_*.deb from-deb
  diff <(cd prefix && find . -type f -printf '%f\n' | sort) <(cd from-deb && find . -type f -printf '%f\n' | sort)
  from-deb/usr/bin/sennit --version
fi

# Nothing installed may lead back to the trees that it came from.
if { ldd "$sennit"; readelf --dynamic "$sennit"; cat prefix/lib*/{,*/}cmake/Sennit/* 2>/dev/null || true; } |
  grep -F -e "$build/" -e "$source/"; then
  exit 1
fi

"$sennit" sem init quake
"$sennit" sem run quake --device cpu --set NSTEP=20
compgen -G 'quake/OUTPUT_FILES/*.sem*' >/dev/null

if ((HAS_ARROW)); then
  printf 'city,rain\nOslo,1.5\nLima,0.25\nOslo,2\n' >weather.csv
  [[ $("$sennit" select weather.csv --where 'rain > 1' --count --device cpu) == 2 ]]
  "$sennit" reduce weather.csv --sum rain --by city --device cpu | grep -x 'Oslo,3.5'
fi

build_and_run_examples prefix/share/doc/*/examples -DCMAKE_PREFIX_PATH="$scratch/prefix"
