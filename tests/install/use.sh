#!/usr/bin/env bash
# Usage: use.sh PREFIX, in a folder that run.sh has filled.
# Does what a user of that installation would, and fails if any answer is wrong.
set -euxo pipefail
prefix=$1
[[ $prefix == /usr ]] || export PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$prefix/lib/pkgconfig
[[ $(command -v assay) == "$prefix/bin/assay" ]]
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
two_ranks=(timeout 300 mpirun --oversubscribe --bind-to none -n 2)

# says TEXT COMMAND...
says() {
    local output
    output=$("${@:2}" 2>&1) || { echo "$output" && false; }
    [[ $output == *"$1"* ]]
}

sed -i 's/^run .*/run 20/' in.imbalanced
hot=LAMMPS_NS::PairLJCut::compute
says $hot "${two_ranks[@]}" assay run -o lammps -- lmp -in in.imbalanced -log none

# The PATH is all that leads CMake to it.
cmake -S installed -B build -DPARTS="mpi;fortran"
grep -x "Assay_DIR:PATH=$prefix/lib/cmake/Assay" build/CMakeCache.txt
cmake --build build
says in_c build/serial
says in_fortran build/fortran
says "2 ranks" "${two_ranks[@]}" build/parallel
cmake --build build --target profile
says in_c assay report --view timers build/rec

# A shell's quoting, as make would apply it.
eval "${FC:-gfortran} installed/fortran.f90 -o by-hand $(pkg-config --cflags --libs assay)"
says in_fortran env LD_LIBRARY_PATH="$prefix/lib" ./by-hand

# The other builds of the agent, and the starter.
assay check -q -o checked -- true
assay run -q -o counted --calls -- build/serial
assay stat -- true

set +x
assay report --view flat lammps | grep -F $hot | tr -s ' '
