# shellcheck shell=sh disable=SC1090
# Puts Stanchion's gate first on PATH. A client's shell reads this at the start of each call.
# It leaves variables behind and nothing else, and the shells below that one never read it.
case ${BASH_ENV-} in
*/stanchion/gate/*)
    unset BASH_ENV
    if [ -n "${STANCHION_BASH_ENV-}" ]; then export BASH_ENV="$STANCHION_BASH_ENV"; fi
    if [ -r "${BASH_ENV-}" ]; then . "$BASH_ENV"; fi
    ;;
esac
export STANCHION_PROJECT="${STANCHION_PROJECT:-$PWD}"
PATH=$(%GATE% --print-path || printf %s "$PATH")
case "${PATH%%:*} ${__LMOD_Priority_PATH-}" in
*" "*"${PATH%%:*}:-1000"*) ;;
*/stanchion/gate/*" "*)
    export __LMOD_Priority_PATH="${PATH%%:*}:-1000${__LMOD_Priority_PATH:+;$__LMOD_Priority_PATH}"
    ;;
esac
