#!/usr/bin/env bash
# Usage: test_other_mpi.sh LIBTILE_SCALAPACK LIBTILE_MPI_SONAME. Runs ScaLAPACK's xdllt on one rank,
# under an MPI that tile was not built for. SCALAPACK_TESTS is as in test_scalapack.sh.
# shellcheck source=tests/interfaces/common.sh
source "$(dirname "$0")/common.sh"
tester() {
    find "${SCALAPACK_TESTS:-/usr/lib}" -path "*$1*" -name xdllt -print -quit
}
with_mpich=$(tester mpich)
with_open_mpi=$(tester openmpi)
if [ -z "$with_mpich" ] || [ -z "$with_open_mpi" ] || ! grep -q libmpi.so <(ldd "${1%/*}/$2"); then
    skip "this needs scalapack-mpi-test, and a build for Open MPI"
fi
cd "$work"
printf '%s\n' "'title'" "'machine'" "'LLT.out'" 6 "'L'" 2 '10 57' 1 5 1 9 1 3 1 1 1 3.0 F >LLT.dat

# Usage: passes_on PROGRAM PATTERN. ScaLAPACK gets it right, and tile says one line.
passes_on() {
    LD_PRELOAD=$library LD_LIBRARY_PATH=$work TILE_VERBOSE=1 "$1" >results 2>errors || cat errors
    grep ' 2 tests completed and passed' results
    grep "^tile: pdpotrf_: $2. ScaLAPACK runs instead$" errors
    test "$(grep -c '^tile:' errors)" = 1
}
library=$1
passes_on "$with_mpich" "the program's MPI is .*/libmpich.so.*, but tile was built for .*/libmpi.so.*"

# The reverse. All that is asked of libtile_mpi first is which MPI it links to.
cp "$1" .
library=$work/${1##*/}
cc -shared -x c /dev/null -Wl,--no-as-needed -l:libmpich.so.12 -o "$2"
passes_on "$with_open_mpi" "the program's MPI is .*/libmpi.so.*, but tile was built for .*/libmpich.so.*"

: >"$2"
passes_on "$with_open_mpi" ".*/$2: .*"
