#!/usr/bin/env bash
# Usage: test_netlib.sh LIBTILE_LAPACK DEVICES [PRECISION]... Runs the PO, PS, PB, TR, RFP and SG
# paths of Netlib's own test programs, error exits included, through the drop-in on two devices.
# They exit with 0 whatever happens, so their words decide. NETLIB_TESTS names their folder, if it is
# not under /usr/lib.
# shellcheck source=tests/interfaces/common.sh
source "$(dirname "$0")/common.sh"
library=$1 devices=$2 precisions=("${@:3}")
[ $# -gt 2 ] || precisions=(s d c z ds zc)
folder=$(dirname "$(find "${NETLIB_TESTS:-/usr/lib}" -name xlintstd -print -quit)")
[ "$folder" != . ] || skip "liblapack-test is not installed"
# The programs make and judge their matrices with reference BLAS and LAPACK. On the OpenBLAS that
# tile uses they would share its buffer, where the NaNs past a bad pivot spoil a later ssymv in
# 0.3.21's kernels for unknown processors.
export LD_LIBRARY_PATH=$folder:$folder/../blas${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

fail() {
    echo "$1"
    exit 1
}

# Usage: run PROGRAM VERDICTS ROUTINE... <INPUT
run() {
    LD_PRELOAD=$library TILE_DEVICES=$devices TILE_NB=16 TILE_MIN_N=0 TILE_VERBOSE=1 \
        OPENBLAS_NUM_THREADS=1 "$folder/$1" >"$work/results" 2>"$work/calls" ||
        fail "$1 ended with status $?: $(tail -n 3 "$work/calls")"
    ! grep -E 'passed the|failed|recorded|\*\*\*' "$work/results" | tee "$work/verdicts" |
        grep -v 'passed the' || fail "$(head -n 100 "$work/results")"
    cat "$work/verdicts"
    [ "$(wc -l <"$work/verdicts")" = "$2" ] || fail "$1 should give $2 verdicts"
    ! grep -m 5 -P '^tile: (?!\w+ n=0 ).*(host because|failed)' "$work/calls" ||
        fail "$1: calls missed the devices"
    for routine in "${@:3}"; do
        # A band is factored in panels of at least 128 columns.
        [[ $routine = ?pb@(trf|sv) ]] && nb='(16|128)' || nb=16
        echo -n "$routine calls on devices in tiles of $nb: "
        grep -cE "^tile: $routine n=[0-9]+ devices=[a-z]+:0(,[a-z]+:[01])? nb=$nb " "$work/calls"
    done
    grep -qE "devices=[a-z]+:0,[a-z]+:[01] " "$work/calls" || fail "$1 never used both devices"
}

# LAPACK's block size means nothing to tile, so one value of it is enough.
one_block_size() {
    sed -E '/Number of values of NB\b/s/^[0-9]+/1/' "$1"
}

# TR's types above 10 only test ?latrs, which is not replaced.
linear_input() {
    one_block_size "$folder/${1}test.in" | grep -vP '^[SDCZ](?!PO|PS|PB)[A-Z0-9]{2}\b'
    [ ${#1} = 2 ] || printf '%sTR 10\n1 2 3 4 5 6 7 8 9 10\n' "${1^}"
}

# Netlib's largest order would fit one tile.
eigen_input() {
    one_block_size "$folder/${1}sg.in" | sed -E '/Values of N /s/ 16 / 35 /'
}

for p in "${precisions[@]}"; do
    if [ ${#p} = 2 ]; then
        linear_input "$p" | run "xlintst$p" 2 "${p}posv"
        continue
    fi
    reduction=sygst
    [[ $p = [sd] ]] || reduction=hegst
    linear_input "$p" | run "xlintst$p" 12 "$p"{potrf,potrs,posv,potri,pocon,pstrf,trtri,trtrs,pbtrf,pbtrs,pbsv}
    run "xlintstrf$p" 5 "$p"{pftrf,pftrs,pftri} <"$folder/${p}test_rfp.in"
    eigen_input "$p" | run "xeigtst$p" 1 "$p"{potrf,"$reduction"}
done
