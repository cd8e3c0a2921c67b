#!/bin/bash
#SBATCH --job-name=melt
#SBATCH --ntasks=2
#SBATCH --time=10:00
#SBATCH --mem-per-cpu=500M
#SBATCH --array=5-6            # the edge of the box, in cells
#SBATCH --output=%x-%a.out

cd "$SLURM_SUBMIT_DIR/../lammps" || exit
srun lmp -in melt.lmp -log none -var cells "$SLURM_ARRAY_TASK_ID" -var last_step 200
