#!/usr/bin/env bash
# Usage: test_scalapack.sh LIBTILE_SCALAPACK DEVICES MPIRUN... Runs ScaLAPACK's own x?llt programs
# through the library. They exit with 0 whatever happens, so their words decide.
# SCALAPACK_TESTS names their folder, if it is not under /usr/lib.
set -euo pipefail
folder=$(dirname "$(find "${SCALAPACK_TESTS:-/usr/lib}" -path '*openmpi*' -name xdllt -print -quit)")
if [ "$folder" = . ]; then
    echo "skipped: scalapack-mpi-test is not installed"
    exit 77
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

for precision in s d c z; do
    for uplo in L U; do
        # The last line turns off the tests of other routines, which hang at times without tile too.
        printf '%s\n' "'title'" "'machine'" "'LLT.out'" 6 "'$uplo'" 4 '4 10 17 57' 2 '2 5' 2 '1 9' \
            2 '1 3' 4 '1 2 1 4' '1 2 3 1' 3.0 F >LLT.dat
        "${@:3}" env LD_PRELOAD="$1" TILE_DEVICES="$2" TILE_NB=10 TILE_MIN_N=0 TILE_VERBOSE=1 \
            "$folder/x${precision}llt" >results 2>calls
        grep ' 128 tests completed and passed' results
        grep ' 0 tests completed and failed' results
        # Each rank of each grid: 8 factorizations with 4 solves each, all on its devices.
        for routine in potrf:8 potrs:32; do
            test "$(grep -cE "^tile: p$precision${routine%:*} .* devices=[a-z]+:0.* info=0$" calls)" = \
                $((${routine#*:} * (1 + 4 + 3 + 4)))
        done
    done
done
