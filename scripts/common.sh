# shellcheck shell=bash
# Sourced by the other scripts. They all build in build/<preset> under $root.
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

# Installs those of the named Debian or Ubuntu packages that are missing.
need_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so these must be installed already: $*" >&2
        return
    fi
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing missing packages: ${missing[*]}" >&2
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

need_build_packages() {
    local tools=()
    command -v cmake >/dev/null || tools+=(cmake)
    command -v ninja >/dev/null || tools+=(ninja-build)
    need_packages build-essential "${tools[@]}" "$@"
}

has_gpu() {
    nvidia-smi --list-gpus &>/dev/null
}

# Usage: build PRESET TARGET [CMAKE_OPTION]... Standard output stays free for results.
build() {
    cmake -S "$root" --preset "$1" --log-level=WARNING "${@:3}" >&2
    cmake --build "$root/build/$1" --target "$2" >&2
}
