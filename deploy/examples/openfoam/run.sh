#!/bin/sh
# Flow in a box with a moving lid, decomposed for the size that the job gets.
#
#   rankwise run -n 1..8 --launcher none -- ./run.sh
set -eu
cd "$(dirname "$0")"
export WM_PROJECT_DIR="${WM_PROJECT_DIR:-/usr/share/openfoam}" # where Debian has it

blockMesh
if [ "$RANKWISE_RANKS" = 1 ]; then # OpenFOAM refuses -parallel on one rank
    exec icoFoam
fi
decomposePar -force # system/decomposeParDict reads RANKWISE_RANKS
mpirun icoFoam -parallel
reconstructPar -latestTime
