# shellcheck shell=bash
# Sourced by the tests' scripts. Gives them a folder to work in, and a way to be skipped.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

skip() {
    echo "skipped: $1"
    exit 77
}
