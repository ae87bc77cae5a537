_stanchion_script=SCRIPT
_stanchion_path() { PROGRAM gate --print-path; }
# shellcheck shell=sh disable=SC1090,SC2154,SC3028,SC3041,SC3047
# Keeps Stanchion's gate first on PATH. Bash, zsh and sh read this, after lines that
# define _stanchion_script and _stanchion_path. It must be silent, also under `set -eux`.
case ${BASH_ENV-} in
*/stanchion/gate/*) if [ -r "${STANCHION_BASH_ENV-}" ]; then . "$STANCHION_BASH_ENV"; fi ;;
*) export STANCHION_BASH_ENV="${BASH_ENV-}" BASH_ENV="$_stanchion_script" ;;
esac

_stanchion_lead() {
    STANCHION_PATH=${PATH-}
    if _stanchion_new=$(_stanchion_path); then export PATH="$_stanchion_new"; fi
    export STANCHION_PATH="${PATH-}"
}

{ case ${PATH-} in "${STANCHION_PATH-}") ;; *) _stanchion_lead ;; esac; } 2>/dev/null
if [ -n "${BASH_VERSION-}${ZSH_VERSION-}" ]; then
    trap '{ case ${PATH-} in "${STANCHION_PATH-}") ;; *) _stanchion_lead "$_" ;; esac; } 2>/dev/null' DEBUG
fi
# This carries the trap into subshells and functions. A script is spared, since it would change its RETURN traps.
if [ -n "${BASH_EXECUTION_STRING-}" ]; then set -T; fi
