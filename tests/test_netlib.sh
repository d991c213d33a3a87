#!/usr/bin/env bash
# Usage: test_netlib.sh LIBTILE_LAPACK DEVICES. Runs the PO paths of Netlib's own test programs,
# error exits included, through the drop-in. They exit with 0 whatever happens, so their words decide.
set -euo pipefail
folder=$(dirname "$(find /usr/lib -name xlintstd -print -quit)")
if [ "$folder" = . ]; then
    echo "skipped: liblapack-test is not installed"
    exit 77
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for precision in s d c z ds zc; do
    grep -vP '^[SDCZ](?!PO)[A-Z0-9]{2}\b' "$folder/${precision}test.in" |
        LD_PRELOAD=$1 TILE_DEVICES=$2 TILE_NB=16 TILE_MIN_N=0 TILE_VERBOSE=1 \
            "$folder/xlintst$precision" >"$work/results" 2>"$work/calls"
    grep 'passed the' "$work/results"
    # The mixed-precision programs have drivers alone.
    test "$(grep -c 'passed the' "$work/results")" = $((${#precision} == 1 ? 4 : 2))
    if grep -E 'failed|recorded|\*\*\*' "$work/results" || grep 'host because' "$work/calls" |
        grep -v ' n=0 '; then
        exit 1
    fi
    grep -cE "^tile: .potrf n=[0-9]+ devices=[a-z]+:0,[a-z]+:[01] nb=16 " "$work/calls"
done
