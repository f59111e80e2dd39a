allowBuilds:
  esbuild: false
