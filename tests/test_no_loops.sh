#!/usr/bin/env bash
# Usage: test_no_loops.sh BUILD_DIRECTORY. Fails if files of the libraries or of the benchmark call
# each other in a loop, and tsort then names them.
set -euo pipefail
cd "$1"
mapfile -t objects < <(ninja -t targets all | sed -nE 's/^((bench\/)?CMakeFiles.*\.o): .*/\1/p')
calls=$(nm --print-file-name --portability --extern-only "${objects[@]}" | awk '
    $3 == "U" { callers[$2] = callers[$2] " " $1 }
    $3 ~ /[TDRB]/ { home[$2] = $1 }
    END {
        for (name in home)
            for (i = split(callers[name], files); i > 0; i--)
                print files[i], home[name]
    }')
grep -q 'api/potrf.c.o: .*driver/driver.c.o' <<<"$calls"
tsort <<<"$calls" >/dev/null
