# A `command` agent. Arguments: the seconds that a run takes, and the shell command that makes issue $n's change.
n=$(sed -n 's/^## The issue: .*#\([0-9]*\)$/\1/p' | head -n 1)
[ "$1" = 0 ] || sleep "$1"
case $TOWLINE_ROLE in
triage) result='"decision": "ready", "kind": "chore"' ;;
plan) result='"decision": "ignore"' ;;
review) result='"decision": "approve"' ;;
*) eval "$2"; result='"decision": "done", "title": "Add a part"' ;;
esac
printf 'Nothing to add.\n\n```json\n{%s}\n```\n' "$result"
