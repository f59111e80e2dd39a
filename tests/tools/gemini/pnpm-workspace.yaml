# It works without their native parts.
allowBuilds:
  '@github/keytar': false
  node-pty: false
