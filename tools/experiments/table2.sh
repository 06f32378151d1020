#!/usr/bin/env bash
# The paper's Table 2: four modes on six pairs of program and graph.

# shellcheck source=SCRIPTDIR/common.sh
. "$(dirname "$0")/common.sh"
read_options "$@"

modes=seq,eve-s,eve-as,rollback
run_case planar-coloring planar-coloring planar:11033 $modes
run_case coloring-social coloring social:50000 $modes
run_case coloring-regular coloring regular:50000 $modes
run_case matching-social matching social:10000 $modes
run_case matching-regular matching regular:10000 $modes
run_case matching-planar matching planar:11033 $modes
report
