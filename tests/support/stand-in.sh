#!/bin/sh
# A worker for faults and timing. It runs the lines of its prompt that start with "$ ", and answers with
# $answer. Its argument is the thread to continue. It keeps each thread's prompts in $THREADS.
thread=${1:-thread-$$}
if [ -n "$1" ] && [ ! -e "$THREADS/$thread" ]; then
  echo '{"error": "session not found"}'
  exit 1
fi
prompt=$(tee -a "$THREADS/$thread")
printf '{"thread": "%s"}\n' "$thread"

answer=ok
# shellcheck disable=SC2016,SC2034 # The backticks are the packet's, and tasks use $out.
out=$(printf '%s\n' "$prompt" | sed -n 's/^- Deliverables directory: `\(.*\)`$/\1/p' | head -n 1)
# A prompt that Laneway words has no such lines, so a test scripts those turns in this file.
# shellcheck disable=SC1091
[ -e "$THREADS/every-turn" ] && . "$THREADS/every-turn"
eval "$(printf '%s\n' "$prompt" | sed -n 's/^\$ //p')"
printf '{"answer": "%s"}\n' "$answer"
