# shellcheck shell=sh disable=SC1090,SC2288,SC3028
# Puts Stanchion's gate first on PATH. A client's shell reads this at the start of each call.
# It leaves variables behind and nothing else, and the shells below that one never read it.
case ${BASH_ENV-} in
*/stanchion/gate/*)
    if [ -r "${STANCHION_BASH_ENV-}" ]; then . "$STANCHION_BASH_ENV"; fi
    # A script that starts the client is no call, and nor is the shell in which Codex restores PATH before one.
    case ${BASH_EXECUTION_STRING-} in "" | __CODEX_SNAPSHOT*) return 0 ;; esac
    if [ -n "${STANCHION_BASH_ENV-}" ]; then BASH_ENV=$STANCHION_BASH_ENV; else unset BASH_ENV; fi
    ;;
esac
export STANCHION_PROJECT="${STANCHION_PROJECT:-$PWD}"
PATH=$(%GATE% --print-path --shell $$ || printf %s "$PATH")
export STANCHION_CALL="${PATH%%:*}|${TMUX-}${TMUX_PANE-}${STY-}${WINDOW-}"
case "${PATH%%:*} ${__LMOD_Priority_PATH-}" in
*" "*"${PATH%%:*}:-1000"*) ;;
*/stanchion/gate/*" "*)
    export __LMOD_Priority_PATH="${PATH%%:*}:-1000${__LMOD_Priority_PATH:+;$__LMOD_Priority_PATH}"
    ;;
esac
