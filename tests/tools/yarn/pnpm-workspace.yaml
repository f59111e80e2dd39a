allowBuilds:
  yarn: false
