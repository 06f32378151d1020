#!/usr/bin/env bash
# The commands of the guide and the README, and what they print in virtual time. A stand-in plays
# the cluster, and this machine the other hosts.
top=$(cd "$(dirname "$0")/../../.." && pwd)
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

# blocks LANGUAGE: the lines of both pages' code blocks in that language.
blocks() {
  sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p;}" "$top/README.md" "$top/docs/guide.md" | grep .
}

start_store
cluster=$VLAB_BOOTSTRAP
unset VLAB_BOOTSTRAP
ln -s "$top/tools" tools
# .ci/run runs the README's cargo commands itself. Here the first is run for what it prints.
blocks sh | sed 's/^cargo run .* -- /vlab /' | grep -v -e '^#' -e '^cargo ' |
  sed -e "s|tcp://server1:6666|$cluster|" -e 's/--hosts lab.txt/--hosts local/' -e 's/# takes .*/--dry-run/' >commands
[ "$(grep -c '^vlab run' commands)" -ge 5 ] || fail "the guide's commands were not found"

while read -r command <&3; do
  status=0
  eval "$command" >log 2>&1 || status=$?
  # The guide explains this exit code of the paper's experiments.
  case $status$command in 0* | 3tools/experiments/*) ;; *) fail "status $status from $command: $(tail log)" ;; esac
  cat log >>printed
done 3<commands

# A block marked `console` shows a run in real time, which never prints the same twice.
blocks text >shown
[ -s shown ] || fail "the guide's output was not found"
if grep -v -x -F -f printed shown >missing; then
  fail "no command printed these lines: $(cat missing)"
fi
expect_text results/first/answer.csv 'node,value'
expect_text results/lab/report/index.html '<svg'
expect_text cvf.svg '<svg'
expect_no_trace
