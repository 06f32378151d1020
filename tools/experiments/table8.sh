#!/usr/bin/env bash
# The paper's Table 8: the planar graph in consecutive and in METIS partitions.
# Its heading names planar colouring and its first column holds matching's times, so both run.

# shellcheck source=SCRIPTDIR/common.sh
. "$(dirname "$0")/common.sh"
read_options "$@"

for program in matching planar-coloring; do
  for partition in sequential metis; do
    run_case $program-$partition $program planar:11033 seq,eve-s,eve-as,rollback --partition $partition
  done
done
report
