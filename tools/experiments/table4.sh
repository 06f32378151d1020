#!/usr/bin/env bash
# The paper's Table 4, which was measured on AWS. The paper gives no delays. Ours are an
# assumption: three regions 80 ms apart, each with a server and two client machines.

# shellcheck source=SCRIPTDIR/common.sh
. "$(dirname "$0")/common.sh"
rtt=2ms/80ms
read_options "$@"

modes=seq,eve-s,eve-as,rollback
run_case planar-coloring planar-coloring planar:11033 $modes --partition random
run_case coloring-social coloring social:10000 $modes
run_case matching-regular matching regular:10000 $modes
report
