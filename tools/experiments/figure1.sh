#!/usr/bin/env bash
# The paper's Figure 1: the throughput of matching on three graphs (a to c), and how the
# enabled nodes of a colouring dwindle (d).

# shellcheck source=SCRIPTDIR/common.sh
. "$(dirname "$0")/common.sh"
read_options "$@"

modes=seq,eve-s,eve-as,rollback
run_case a-matching-social matching social:10000 $modes
run_case b-matching-regular matching regular:10000 $modes
run_case c-matching-planar matching planar:11033 $modes
run_case d-coloring-regular coloring regular:50000 $modes
run_case d-coloring-regular-skip coloring regular:50000 eve-as --skip paper
report
