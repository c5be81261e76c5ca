#!/bin/sh
# One step of submit.sh. Suit these to your cluster; shardpack uses the CPUs that it is given.
#SBATCH --cpus-per-task=8
#SBATCH --mem=2G
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=%x-%j.log

# With exec, Slurm's SIGTERM reaches shardpack itself.
exec shardpack "$@"
