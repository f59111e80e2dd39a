#!/bin/sh
# The stand-in worker, which does not begin while $THREADS/paused exists. That keeps the jobs that a new daemon
# starts from ending before the test has compared them.
while [ -e "$THREADS/paused" ]; do sleep 0.05; done
exec "${0%/*}/../support/stand-in.sh" "$@"
