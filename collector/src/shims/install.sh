#!/bin/sh
# Installs or upgrades hooktrail-shim from a Hooktrail collector, and enrols this machine:
#   curl -fsS URL/install.sh | sh -c 'eval "$(cat)"; exit 1' sh --url URL --token TOKEN
# Every option goes to `hooktrail-shim install`. HOOKTRAIL_INSTALL_DIR chooses the folder.

# A shell runs nothing in these braces before it has read the last, so half a script does nothing.
{
set -eu
url='@PUBLIC_URL@'
ca_file='' proxy='' managed='' dry_run='' has_url=''

fail() {
  printf 'hooktrail: %s\n' "$1" >&2
  exit 1
}
has() { command -v "$1" >/dev/null 2>&1; }

previous=''
for argument; do
  case $previous in --url | --ca-file | --proxy) argument=$previous=$argument ;; esac
  case $argument in
    --url=*) url=${argument#*=} has_url=yes ;;
    --ca-file=*) ca_file=${argument#*=} ;;
    --proxy=*) proxy=${argument#*=} ;;
    --managed) managed=yes ;;
    --dry-run) dry_run=yes ;;
  esac
  previous=$argument
done
url=${url%/}
[ -n "$has_url" ] || set -- --url "$url" "$@"

download() {
  name=$1
  set -- --fail --silent --show-error --globoff --connect-timeout 20 --max-time 900 --output "$staging/$name"
  [ -z "$ca_file" ] || set -- "$@" --cacert "$ca_file"
  case $proxy in
    '') ;;
    none) set -- "$@" --noproxy '*' ;;
    *) set -- "$@" --proxy "$proxy" ;;
  esac
  curl "$@" --url "$url/shims/$name" || fail "cannot download $url/shims/$name. Nothing was changed."
}

digest() {
  if has sha256sum; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

has curl || fail "curl is needed."
has sha256sum || has shasum || fail "sha256sum or shasum is needed, to check the download."

case $(uname -m) in
  x86_64 | amd64) processor=x86_64 ;;
  aarch64 | arm64) processor=aarch64 ;;
  *) fail "no shim is built for $(uname -m). Build one with cargo." ;;
esac
case $(uname -s) in
  Linux) targets="$processor-unknown-linux-gnu $processor-unknown-linux-musl" ;;
  Darwin) targets="$processor-apple-darwin" ;;
  MINGW* | MSYS* | CYGWIN*) fail "on Windows, use the line for PowerShell." ;;
  *) fail "no shim is built for $(uname -s). Build one with cargo." ;;
esac

# An upgrade keeps the path that the hooks name: Codex would skip changed hooks until they are trusted again.
present=$(command -v hooktrail-shim || true)
if [ -n "${HOOKTRAIL_INSTALL_DIR-}" ]; then
  folder=$HOOKTRAIL_INSTALL_DIR
elif [ -n "$managed" ]; then
  folder=/usr/local/bin
  umask 022
elif [ -z "${HOME-}" ]; then
  fail "HOME is not set."
elif [ "${present#"$HOME"/}" != "$present" ] && [ ! -L "$present" ] && [ -w "${present%/*}" ]; then
  folder=${present%/*}
else
  folder=$HOME/.local/bin
fi
program=$folder/hooktrail-shim
[ -z "$dry_run" ] || folder=${TMPDIR:-/tmp}

# In the same file system, so that the shim is replaced in one step, even while hooks run.
{ mkdir -p "$folder" && staging=$(mktemp -d "$folder/.hooktrail.XXXXXX"); } ||
  fail "cannot write to $folder${managed:+; --managed needs root}."
trap 'rm -rf "$staging"' EXIT
trap 'exit 1' HUP INT TERM

download SHA256SUMS
for target in $targets; do
  file=hooktrail-shim-$target
  expected=$(sed -n "s/^\([0-9a-f]\{64\}\)  $file\$/\1/p" "$staging/SHA256SUMS")
  [ -z "$expected" ] || break
done
[ -n "$expected" ] || fail "$url has no shim for ${targets%% *}. Its operator can add one to the collector's shim_dir."

download "$file"
[ "$(digest "$staging/$file")" = "$expected" ] || fail "$file does not match its checksum. Nothing was changed."
fresh=$staging/hooktrail-shim
mv "$staging/$file" "$fresh"
chmod 755 "$fresh"
version=$("$fresh" --version </dev/null) || version=''
[ "${version%% *}" = hooktrail-shim ] || fail "$file does not run on this machine. Nothing was changed."

if [ -n "$dry_run" ]; then
  echo "Would install $version as $program."
  "$fresh" install "$@" </dev/null
  exit
fi
if [ -x "$program" ] && [ "$(digest "$program")" = "$expected" ]; then
  echo "$program is $version already."
else
  mv -f "$fresh" "$program"
  echo "Installed $version as $program."
fi

"$program" install "$@" </dev/null
case :$PATH: in
  *:"$folder":*) ;;
  *) echo "$folder is not on your PATH. The hooks do not need that, but \`hooktrail-shim doctor\` does." ;;
esac

# The pasted line fails unless the script itself says otherwise.
exit 0
}
