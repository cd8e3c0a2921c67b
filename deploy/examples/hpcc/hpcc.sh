#!/bin/sh
# HPL, STREAM and the rest of HPC Challenge, on a process grid made for the size that the job gets.
#
#   rankwise run -n 1..16 --launcher none -- ./hpcc.sh [ORDER_OF_THE_MATRIX]
set -eu
order=${1:-4000}

# HPL is fastest on a grid that is nearly square, with no more rows than columns.
rows=1
for divisor in $(seq "$RANKWISE_RANKS"); do
    if [ $((RANKWISE_RANKS % divisor)) = 0 ] && [ $((divisor * divisor)) -le "$RANKWISE_RANKS" ]; then
        rows=$divisor
    fi
done

# hpcc reads and writes fixed names, so each job has a folder.
mkdir "hpcc-$RANKWISE_JOB_ID"
cd "hpcc-$RANKWISE_JOB_ID"
cat >hpccinf.txt <<END
Written by hpcc.sh. Only the first values of a line count,
and nothing of these two.
HPL.out  unused
8        output goes to hpccoutf.txt
1        matrices
$order   of this order
1        block sizes
128
0        ranks fill the grid row by row
1        grids
$rows    rows
$((RANKWISE_RANKS / rows)) columns
16.0     largest residual that passes
1        panel factorisations
2        right-looking
1        ends of recursion
4
1        divisions in recursion
2
1        recursive factorisations
1        Crout
1        broadcasts
1        modified ring
1        look-ahead depths
1
2        mixed swapping
64       from this many columns
0        L is transposed
0        U is transposed
1        equilibration
8        alignment, in doubles
What follows is for PTRANS.
0        further matrices
0
0        further block sizes
0
END

mpirun hpcc
grep -E '^(Success|CommWorldProcs|HPL_np(row|col)|HPL_Tflops|StarSTREAM_Triad)=' hpccoutf.txt
