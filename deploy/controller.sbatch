#!/bin/bash
# Run the controller as a batch job that survives preemption and its own time limit:
#
#     sbatch controller.sbatch campaign.toml --site slurm.toml
#
# The arguments are those of `ccladder run`, which resumes a campaign that has begun.
#SBATCH --job-name=ccladder
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120

# The workers' jobs must not inherit this one's request for memory.
unset "${!SLURM_MEM_@}"

trap 'scontrol requeue "$SLURM_JOB_ID"' USR1
ccladder run "$@" &
controller=$!
trap 'kill "$controller" 2>/dev/null' TERM

# A signal ends `wait` early.
while kill -0 "$controller" 2>/dev/null; do wait "$controller"; done
wait "$controller"
