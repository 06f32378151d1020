#!/usr/bin/env bash
# The manual's other examples that show their output. They need no cluster, and always print the same.
docs=$(cd "$(dirname "$0")/../../../docs" && pwd)
# shellcheck source-path=SCRIPTDIR source=common.sh
. "$(dirname "$0")/common.sh"

sed -n '/^from,to,km$/,/^$/{/,/p;}' "$docs/graphs.md" >roads.csv

for page in runs faults programs checking staleness; do
  # Each block of output goes to `shown`, and the block of commands before it to `commands`.
  awk '/^```/ { language = substr($0, 4); if (language == "sh") block = "" }
    /^```text/ { printf "%s", block >"commands" }
    /^```/ || /^(\.\.\.)?$/ { next }
    language == "sh" { block = block $0 "\n" }
    language == "text" { print >"shown" }' "$docs/$page.md"
  [ -s shown ] || fail "$page.md shows no output"

  # A check that finds a mistake exits with 4, so only the output is judged.
  bash commands >printed 2>&1 || true
  if grep -v -x -F -f printed shown >missing; then
    fail "no command of $page.md printed these lines: $(cat missing)"
  fi
  rm commands shown
done
