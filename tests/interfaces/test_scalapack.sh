#!/usr/bin/env bash
# Usage: test_scalapack.sh LIBTILE_SCALAPACK DEVICES MPIRUN... Runs ScaLAPACK's own x?llt and x?inv
# programs through the library. They exit with 0 whatever happens, so their words decide.
# SCALAPACK_TESTS names their folder, if it is not under /usr/lib.
# shellcheck source=tests/interfaces/common.sh
source "$(dirname "$0")/common.sh"
folder=$(dirname "$(find "${SCALAPACK_TESTS:-/usr/lib}" -path '*openmpi*' -name xdllt -print -quit)")
[ "$folder" != . ] || skip "scalapack-mpi-test is not installed"
cd "$work"
with_tile=("${@:3}" env LD_PRELOAD="$1" TILE_DEVICES="$2" TILE_NB=10 TILE_MIN_N=0 TILE_VERBOSE=1)

# Each rank of each of the four grids made so many calls of the routine, all on its devices.
assert_calls() {
    test "$(grep -cE "^tile: $1 .* devices=[a-z]+:0.* info=0$" calls)" = $(($2 * (1 + 4 + 3 + 4)))
}

for precision in s d c z; do
    for uplo in L U; do
        # The last line turns off the tests of other routines, which hang at times without tile too.
        printf '%s\n' "'title'" "'machine'" "'LLT.out'" 6 "'$uplo'" 4 '4 10 17 57' 2 '2 5' 2 '1 9' \
            2 '1 3' 4 '1 2 1 4' '1 2 3 1' 3.0 F >LLT.dat
        "${with_tile[@]}" "$folder/x${precision}llt" >results 2>calls
        grep ' 128 tests completed and passed' results
        grep ' 0 tests completed and failed' results
        assert_calls "p${precision}potrf" 8
        assert_calls "p${precision}potrs" 32
    done

    printf '%s\n' "'title'" "'machine'" "'INV.out'" 6 2 "'UPD' 'LPD'" 4 '2 10 17 57' 2 '2 5' \
        4 '1 2 1 4' '1 2 3 1' 1.0 >INV.dat
    "${with_tile[@]}" "$folder/x${precision}inv" >results 2>calls
    grep ' 64 tests completed and passed' results
    grep ' 0 tests completed and failed' results
    assert_calls "p${precision}potri" 16
done
