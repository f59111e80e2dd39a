# It works without its native part.
allowBuilds:
  '@qwen-code/audio-capture': false
