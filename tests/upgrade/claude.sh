#!/bin/sh
# A stand-in for Claude Code, since a recipe's worker reports neither its plan nor its tokens. After each prompt it
# reports the five-hour window that is in $THREADS/window, and answers "ok".
while read -r line; do
  case $line in
    *'"control_request"'*)
      id=$(printf '%s\n' "$line" | sed 's/.*"request_id":\("[^"]*"\).*/\1/')
      printf '{"type":"control_response","response":{"subtype":"success","request_id":%s,"response":{}}}\n' "$id" ;;
    *'"user"'*)
      printf '{"type":"rate_limit_event","rate_limit_info":{"unifiedWindows":{"five_hour":%s}}}\n' "$(cat "$THREADS/window")"
      usage='{"model":{"inputTokens":100,"outputTokens":10,"costUSD":0.25}}'
      printf '{"type":"result","subtype":"success","result":"ok","model_usage_since_last_result":%s}\n' "$usage" ;;
  esac
done
