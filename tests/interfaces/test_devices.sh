#!/usr/bin/env bash
# Usage: test_devices.sh BUILD. The check of a node passes on simulated devices, and the replay's
# times lie where arithmetic and links bound them.
set -euo pipefail
scripts=$(dirname "$0")/../../scripts

report=$(BUILD=$1 GPUS="sim:0 sim:1 sim:2" "$scripts/check-node" 200)
echo "$report"
[ "$(grep -c ': ok$' <<<"$report")" = 5 ]
grep -qE '^potri .* ok .*sim:0,sim:1 ' <<<"$report"
report=$(TILE_PEER_COPIES=0 BUILD=$1 GPUS="sim:0 sim:1" "$scripts/check-node" 100)
grep -q 'sim:0 and sim:1: ok, through the host' <<<"$report"

# Usage: milliseconds GB/S DEVICES
milliseconds() {
    "$build/bench_replay" 32768 "$@" | awk '$1 == "potrf" { print int($2) }'
}
build=$1
one=$(milliseconds 370 sim) fast=$(milliseconds 370 sim,sim,sim,sim) slow=$(milliseconds 10 sim,sim,sim,sim)
echo "one card $one ms, four $fast ms, and four on slow links $slow ms"
# 11.7 TFLOP at under 67 a second, and three quarters of 4.3 GB into each card at 10 GB/s.
((one > 175 && one < 250 && 4 * fast > one && 3 * fast < one && slow > 300))
