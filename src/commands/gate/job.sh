# shellcheck shell=sh disable=SC2123,SC2288
# Stands in for a program that submits, in a job. It is a script because the job may run on a node
# where Stanchion cannot, and the submission must then go ahead.
if (cd / && %PROGRAM% --version) >/dev/null 2>&1 </dev/null && [ -x %LINK% ]; then
    exec %LINK% "$@"
fi
echo 'Stanchion cannot run on this node, so this submission is not checked.' >&2
stanchion_rest=$PATH: PATH=
while [ -n "$stanchion_rest" ]; do
    case ${stanchion_rest%%:*} in
    */stanchion/gate/*) ;;
    *) PATH=${PATH:+$PATH:}${stanchion_rest%%:*} ;;
    esac
    stanchion_rest=${stanchion_rest#*:}
done
exec %NAME% "$@"
