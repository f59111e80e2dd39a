#!/bin/sh
# Stands in for ssh. The other machine is this one, with `far/` beside the user's home as its home, and it cannot be
# reached while there is a file `down` in that. `agent` there names the agent that it was last given.
while [ "$1" != -- ]; do shift; done
far=${HOME%/*}/far
echo "$SSH_AUTH_SOCK" >"$far/agent"
if [ -e "$far/down" ]; then
  echo "ssh: no route to $2" >&2
  exit 255
fi
printf 'Welcome to %s' "$2"
cd "$far" && exec env -i HOME="$far" THREADS="$far/threads" PATH="$PATH" sh -c "$3"
