# shellcheck shell=bash
# For hosts.sh: reads a hosts file, and runs commands on its hosts so that none outlives the script.

# Each entry is "HOST ADDRESS".
client_hosts=() monitor_hosts=() detector_hosts=()

say() { printf 'hosts.sh: %s\n' "$*" >&2; }
refuse() { say "$@"; exit 2; }

read_hosts() {
  local file=$1 number=0 line role host address rest
  [[ -r $file && ! -d $file ]] || refuse "cannot read the hosts file $file"
  while IFS= read -r line || [ -n "$line" ]; do
    number=$((number + 1)) line=${line%$'\r'}
    read -r role host address rest <<<"${line%%#*}"
    [ -n "$role" ] || continue
    case $host in '' | -*) rest=wrong ;; local) address=${address:-$(uname -n)} ;; esac
    [ -z "$rest" ] || refuse "$file, line $number: expected ROLE HOST [ADDRESS]"
    host="$host ${address:-${host##*@}}"
    case $role in
      client) client_hosts+=("$host") ;;
      monitor) monitor_hosts+=("$host") ;;
      detector) detector_hosts+=("$host") ;;
      *) refuse "$file, line $number: the role is client, monitor or detector, not $role" ;;
    esac
  done <"$file"
  [ ${#client_hosts[@]} -gt 0 ] || refuse "$file names no client host"
  [ ${#detector_hosts[@]} -le 1 ] || refuse "$file names more than one detector"
}

# Runs its arguments until they end or standard input does. Input ends when the script closes it,
# when the script is killed and when ssh drops, so no process id has to be remembered.
# shellcheck disable=SC2016
TETHER='exec 3<&0; "$@" & role=$!; { read -r _ <&3; kill $role; } >/dev/null 2>&1 & watcher=$!;'\
' wait $role; status=$?; { kill $watcher; wait $watcher; } 2>/dev/null; exit $status'

# ssh hands one string to the remote shell.
quoted() {
  local word mark="'" escaped="'\"'\"'"
  for word in "$@"; do printf "'%s' " "${word//$mark/$escaped}"; done
}

# vlab_on HOST ARGUMENT...
vlab_on() {
  local host=$1 name ssh settings=()
  shift
  if [ "$host" = local ]; then
    sh -c "$TETHER" sh "${VLAB:-vlab}" "$@"
    return
  fi
  for name in VLAB_BOOTSTRAP VLAB_NODE_ADDR VLAB_STORE VLAB_TIMEOUT; do
    [ -z "${!name:-}" ] || settings+=("$name=${!name}")
  done
  read -r -a ssh <<<"${VLAB_SSH:-ssh}"
  "${ssh[@]}" -T -o BatchMode=yes -o ConnectTimeout=10 -o ServerAliveInterval=5 "$host" \
    "$(quoted env "${settings[@]}" sh -c "$TETHER" sh "${VLAB_REMOTE:-vlab}" "$@")"
}

# start NAME HOST ARGUMENT...: runs vlab in the background, with NAME before each line that it
# logs. When it ends, "STATUS NAME" goes to descriptor 7. Descriptors 8 and 9 hold the tethers.
start() {
  local name="$1 on $2"
  shift
  # In a process group of its own, it does not hear Ctrl-C before the run has been stopped.
  set -m
  {
    { vlab_on "$@" 2>&1 >&3 3>&- 7>&- | label "$name"; } 3>&1
    echo "${PIPESTATUS[0]} $name" >&7
  } 8>&- 9>&- &
  set +m
}

label() {
  local line
  trap '' PIPE
  while IFS= read -r line; do printf '%s: %s\n' "$1" "${line%$'\r'}" >&2; done
}
