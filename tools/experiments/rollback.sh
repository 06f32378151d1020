#!/usr/bin/env bash
# Rollback on the cases of Table 2: with the authors' monitors and each of four thresholds for the
# switch to sequential consistency, and with monitors that raise no false alarm.

# shellcheck source=SCRIPTDIR/common.sh
. "$(dirname "$0")/common.sh"
read_options "$@"

# compare FOLDER PROGRAM KIND:NODES
compare() {
  run_case "$@" seq,eve-s,rollback --vary switch-after 1 3 10 never
  run_case "$@" rollback --monitor-view clients
}

compare planar-coloring planar-coloring planar:11033
compare coloring-social coloring social:50000
compare coloring-regular coloring regular:50000
compare matching-social matching social:10000
compare matching-regular matching regular:10000
compare matching-planar matching planar:11033
report
