#!/bin/sh
# An ACP agent for faults. Its first prompt makes it run the file `script` in its directory, and each gets "ok".
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
update() { printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"thread","update":%s}}\n' "$1"; }
say() { update '{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}}'; }
call() { update '{"sessionUpdate":"tool_call","toolCallId":"call","title":"shell"}'; }
await() { until [ -e "$1" ]; do sleep 0.02; done; }

while read -r line; do
  id=$(printf '%s\n' "$line" | sed -n 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*)
      reply '{"protocolVersion":1,"agentCapabilities":{"loadSession":true},"agentInfo":{"name":"x","version":"4.5.6"}}' ;;
    *'"session/new"'*) reply '{"sessionId":"thread"}' ;;
    *'"session/load"'*) reply '{}' ;;
    *'"session/prompt"'*)
      [ -e script ] && eval "$(cat script; rm script)"
      say ok
      reply '{"stopReason":"end_turn"}' ;;
  esac
done
