#!/usr/bin/env bash
# Usage: test_install.sh BUILD_DIRECTORY. Installs that build and uses it in each supported way.
# shellcheck source=tests/interfaces/common.sh
source "$(dirname "$0")/common.sh"
set -x
source=$(realpath "$(dirname "$0")/../..")
build=$(realpath "$1")
cmake --install "$build" --prefix "$work/first"
cd "$work"
mv first prefix

library=$(find "$work/prefix" -name libtile.so)
readelf --dynamic "$library" | grep 'SONAME.*libtile.so.0'
test -z "$(nm --dynamic --defined-only "$library" | grep -v ' tile_')"
prefix/bin/bench_potrf --repeats 1 64
prefix/bin/tile-run prefix/bin/bench_potrf --repeats 1 64 2>&1 | grep 'dpotrf.*below TILE_MIN_N'

read -ra flags <<<"$(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs tile)"
cc -std=c11 "$source/examples/factor.c" "${flags[@]}" -lm -o in_c
c++ "$source/tests/interfaces/consumer/generic.cpp" "${flags[@]}" -o in_cxx
gfortran "$source/examples/factor.f90" "${flags[@]}" -o in_fortran
for program in in_c in_cxx in_fortran; do
    LD_LIBRARY_PATH=${library%/*} "./$program"
done

# Each tutorial's blocks of code make a program, which prints what the tutorial says.
blocks() { awk -v kind="$1" '/^```/ { inside = substr($0, 4) == kind; next } inside' "$source/docs/tutorials/$2.md"; }
for language in c:c:cc fortran:f90:gfortran; do
    IFS=: read -r name suffix compiler <<<"$language"
    blocks "$name" "$name" >"first.$suffix"
    "$compiler" "first.$suffix" "${flags[@]}" -lm
    LD_LIBRARY_PATH=${library%/*} ./a.out | diff - <(blocks text "$name")
done

test -s prefix/share/doc/tile/README.md
diff --recursive "$source/docs" prefix/share/doc/tile/docs
if [ -e prefix/include/tile_cuda.h ]; then
    # Without the compiler's other folders, where CUDA's headers may happen to be linked.
    cc -fsyntax-only -nostdinc "${flags[@]}" -x c - -isystem "$(cc -print-file-name=include)" \
        -isystem /usr/include -isystem "/usr/include/$(cc -print-multiarch)" <<<'#include <tile_cuda.h>'
fi

with_mpi=OFF
if [ -e prefix/include/tile_mpi.h ]; then
    with_mpi=ON
    read -ra flags <<<"$(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs tile_mpi)"
    mpicc "$source/examples/cluster.c" "${flags[@]}" -lm -o with_mpi
    LD_LIBRARY_PATH=${library%/*} ./with_mpi
fi

# The linker drops every LAPACK here, since the drop-in is all that the program needs.
gfortran "$source/tests/interfaces/consumer/unchanged.f90" -L"${library%/*}" -Wl,--as-needed -ltile_lapack -o unchanged
LD_LIBRARY_PATH=${library%/*} ./unchanged

cpack --config "$build/CPackConfig.cmake" -B packages
dpkg-deb --extract packages/*.deb from_deb
from_deb/usr/bin/bench_potrf --repeats 1 64
tar --extract --file packages/*.tar.gz --one-top-level=from_tarball --strip-components=1
from_tarball/bin/bench_potrf --repeats 1 64

use_with_cmake() {
    cmake -S "$source/tests/interfaces/consumer" -B "$1" -G Ninja "${@:2}"
    cmake --build "$1"
    "$1/shared_user"
    "$1/static_user"
    "$1/cxx_user"
    "$1/fortran_user"
}
use_with_cmake found -DCMAKE_PREFIX_PATH="$work/prefix" -DWITH_MPI=$with_mpi

# A repository of the sources as they are now, committed or not. The kernels add only time here.
git init --quiet --initial-branch=main origin
cp -r "$source"/{CMakeLists.txt,*.md,docs,examples,cmake,cuda,include,src} origin
git -C origin add --all
git -C origin -c user.name=test -c user.email=test@example.org commit --quiet --message sources
use_with_cmake fetched -DTILE_URL="file://$work/origin" -DTILE_CUDA=OFF
