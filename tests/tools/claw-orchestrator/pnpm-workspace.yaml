# scripts/bench builds re2. The peer runs without OpenClaw, of which it can be a plugin.
strictDepBuilds: false
autoInstallPeers: false
