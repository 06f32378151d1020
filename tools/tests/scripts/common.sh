# shellcheck shell=bash
# What the shell tests share. Each test runs in an empty folder, against a stand-in of its own.

set -eu
unset VLAB VLAB_BOOTSTRAP VLAB_NODE_ADDR VLAB_REMOTE VLAB_SSH VLAB_STORE VLAB_TIMEOUT
scratch=$(mktemp -d)
cd "$scratch"

# A failure is seen even where a test redirects standard error.
exec 4>&2
fail() {
  echo "FAILED: $(basename "$0"): $*" >&4
  exit 1
}

# Every vlab process goes through this wrapper, which notes its id.
mkdir bin
cat >bin/vlab <<'END'
#!/bin/sh
echo $$ >>"$TEST_PIDS"
exec "$TEST_VLAB" "$@"
END
chmod +x bin/vlab
TEST_VLAB=$(command -v vlab) || fail "vlab is not on PATH"
export TEST_VLAB TEST_PIDS=$scratch/pids PATH=$scratch/bin:$PATH
: >"$TEST_PIDS"

survivors() {
  local pid
  while read -r pid; do
    case $(ps -o args= -p "$pid") in "$TEST_VLAB "*) echo "$pid" ;; esac
  done <"$TEST_PIDS"
}

standin=
# shellcheck disable=SC2046
trap 'kill $standin $(survivors) 2>/dev/null || :; wait; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

# Starts a store that holds one key of somebody else's.
start_store() {
  local ready
  mkfifo announced
  "$TEST_VLAB" serve --port 0 >announced &
  standin=$!
  read -r ready <announced
  [[ $ready =~ tcp://[^\"]+ ]] || fail "no address in: $ready"
  export VLAB_BOOTSTRAP=${BASH_REMATCH[0]}
  vlab kv put bystander untouched >/dev/null
  vlab store dump vlab >keys-before
}

# expect_status STATUS COMMAND...
expect_status() {
  local wanted=$1 status=0
  shift
  "$@" || status=$?
  [ "$status" = "$wanted" ] || fail "status $status, not $wanted, from: $*"
}

# expect_text FILE TEXT...
expect_text() {
  local file=$1 text
  shift
  for text in "$@"; do
    grep -qF -- "$text" "$file" || fail "no $text in $file: $(head -c 2000 "$file")"
  done
}

expect_no_process() {
  [ -z "$(survivors)" ] || fail "processes are left: $(survivors)"
}

expect_no_trace() {
  expect_no_process
  vlab store dump vlab | diff keys-before - || fail "the store's keys have changed"
}
