#!/usr/bin/env bash
# Usage: test_netlib.sh LIBTILE_LAPACK DEVICES. Runs the PO and TR paths of Netlib's own test
# programs, error exits included, through the drop-in. They exit with 0 whatever happens, so their
# words decide. NETLIB_TESTS names their folder, if it is not under /usr/lib.
set -euo pipefail
folder=$(dirname "$(find "${NETLIB_TESTS:-/usr/lib}" -name xlintstd -print -quit)")
if [ "$folder" = . ]; then
    echo "skipped: liblapack-test is not installed"
    exit 77
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for precision in s d c z ds zc; do
    # TR in single precision fails without tile too, in routines that it does not replace.
    paths=PO verdicts=$((${#precision} == 1 ? 4 : 2))
    [[ $precision != [dz] ]] || paths='PO|TR' verdicts=6
    grep -vP "^[SDCZ](?!$paths)[A-Z0-9]{2}\\b" "$folder/${precision}test.in" |
        LD_PRELOAD=$1 TILE_DEVICES=$2 TILE_NB=16 TILE_MIN_N=0 TILE_VERBOSE=1 \
            "$folder/xlintst$precision" >"$work/results" 2>"$work/calls"
    grep 'passed the' "$work/results"
    test "$(grep -c 'passed the' "$work/results")" = "$verdicts"
    if grep -E 'failed|recorded|\*\*\*' "$work/results" || grep 'host because' "$work/calls" |
        grep -v ' n=0 '; then
        exit 1
    fi
    routines=("$precision"{potrf,potrs,posv,potri})
    [ "$paths" = PO ] || routines+=("${precision}trtri")
    [ ${#precision} = 1 ] || routines=("${precision}posv")
    for routine in "${routines[@]}"; do
        echo -n "$routine calls on devices in tiles of 16: "
        grep -cE "^tile: $routine n=[0-9]+ devices=[a-z]+:0(,[a-z]+:[01])? nb=16 " "$work/calls"
    done
    grep -qE "devices=[a-z]+:0,[a-z]+:[01] " "$work/calls"
done
