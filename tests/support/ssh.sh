#!/bin/sh
# Stands in for ssh. The other machine is this one, with `far/` beside the user's home as its home, and it cannot be
# reached while there is a file `down` in that.
while [ "$1" != -- ]; do shift; done
far=${HOME%/*}/far
if [ -e "$far/down" ]; then
  echo "ssh: no route to $2" >&2
  exit 255
fi
printf 'Welcome to %s' "$2"
cd "$far" && exec env -i HOME="$far" THREADS="$far/threads" PATH="$PATH" sh -c "$3"
