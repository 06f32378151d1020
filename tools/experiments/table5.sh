#!/usr/bin/env bash
# The paper's Table 5: the planar graph in consecutive and in random partitions.

# shellcheck source=SCRIPTDIR/common.sh
. "$(dirname "$0")/common.sh"
read_options "$@"

for program in matching planar-coloring; do
  for partition in sequential random; do
    run_case $program-$partition $program planar:11033 seq,eve-s,eve-as,rollback --partition $partition
  done
done
report
