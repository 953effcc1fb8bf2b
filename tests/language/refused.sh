#!/usr/bin/env bash
# refused.sh COMPILER INCLUDE_FOLDER FILE: compiles each case of FILE, and looks at its first error.
set -u
cases=$(sed -nE 's|^#(el)?if CASE == ([0-9]+) +// (.*)|\2 \3|p' "$3")
[[ -n $cases ]] || exit 1
status=0
while read -r number words; do
  first=$("$1" -std=c++20 -fsyntax-only -I "$2" -DCASE="$number" "$3" 2>&1 | grep -m 1 'error:')
  [[ $first == *"$words"* ]] || { echo "case $number lacks '$words': $first"; status=1; }
done <<<"$cases"
exit $status
