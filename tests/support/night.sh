# shellcheck shell=sh disable=SC2034,SC2154 # The stand-in worker reads this file in each turn.
# Its part in night.md. A turn does all of its task, whatever an earlier one has left, so any of them can be cut short.
case $prompt in
  *'a review of'*) name=review ;;
  *) name=$(sed -n 's/^This is \(.*\)\.$/\1/p' "$THREADS/$thread" | head -n 1) ;;
esac
case $name in
  base) echo base >base ;;
  uses) cat base >uses ;;
  # These two conflict.
  left | right) : >"side.$name" && echo side.* >list ;;
  # Each of these two passes alone.
  rename) echo new >api && for caller in callers/*; do cat api >"$caller"; done ;;
  caller) cat api >callers/second ;;
  reviewed) if grep -q 'A reviewer asks' "$THREADS/$thread"; then echo final; else echo draft; fi >reviewed ;;
  review) if grep -q final reviewed; then answer='VERDICT: approve'; else answer='VERDICT: changes'; fi ;;
  limited) mkdir "$THREADS/limited" 2>/dev/null && echo '{"error": "rate limit"}' && exit 1; echo >limited ;;
  broken) if grep -q 'Mend it' "$THREADS/$thread"; then echo good; else echo bad; fi >broken ;;
  last) cat broken uses >last ;;
esac
