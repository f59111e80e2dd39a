# Its install script puts the native binary in place.
allowBuilds:
  opencode-ai: true
