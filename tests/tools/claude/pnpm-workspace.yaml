# Its install script puts the native binary in place.
allowBuilds:
  '@anthropic-ai/claude-code': true
