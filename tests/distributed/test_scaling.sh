#!/usr/bin/env bash
# Usage: test_scaling.sh BENCH_MPI MPIRUN... The scaling table has its rows, and the model's bytes
# are those that the library counts, within the 5% that whole blocks can make.
set -euo pipefail
scripts=$(dirname "$0")/../../scripts
export TILE_DEVICES=sim TILE_NB=32

table=$(BENCH=$1 MPIRUN=${*:2} "$scripts/scaling" 600 1 2 -- --repeats 0)
echo "$table"
grep -qE '^ +1 .* 1\.00 +100% +grid=1x1' <<<"$table"
grep -qE '^ +2 .*% +grid=1x2 transport=mpi' <<<"$table"

for grid in 2x2 2x3; do
    counted=$("${@:2}" $((${grid/x/*})) "$1" --only tile --repeats 0 --rows "${grid%x*}" 960 4 |
        awk '/received/ { print $6 }')
    modelled=$("$scripts/predict.py" --width 32 --block 4 "$grid:960" | awk 'END { print $7 }')
    echo "$grid: $counted bytes counted, $modelled modelled"
    ((counted * 95 < modelled * 100 && modelled * 100 < counted * 105))
done
