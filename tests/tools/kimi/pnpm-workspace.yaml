# Its install script is for global installs only.
allowBuilds:
  '@moonshot-ai/kimi-code': false
