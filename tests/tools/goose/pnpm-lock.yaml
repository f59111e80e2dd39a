lockfileVersion: '9.0'

settings:
  autoInstallPeers: true
  excludeLinksFromLockfile: false

importers:

  .:
    dependencies:
      '@aaif/goose-acp':
        specifier: 1.50.0
        version: 1.50.0

packages:

  '@aaif/goose-acp@1.50.0':
    resolution: {integrity: sha512-noHPxMNANEBdd57KrxjIFguMdJruIKQrXTTd/KGGgB2eh1ZFuxcBBqv6RJocGiJUaNjO3xBBGXyRtj1dwBiMkA==}
    hasBin: true

  '@aaif/goose-binary-linux-x64@1.50.0':
    resolution: {integrity: sha512-bfAr6wUCHdm7aFkXuvQXgkUdJGT2C1lwVhutHTmJ5DRoo7m7UZYrD8Qu/iIQwXCtJUhmISyeCLHYNoXVxBcIAw==}
    cpu: [x64]
    os: [linux]
    hasBin: true

snapshots:

  '@aaif/goose-acp@1.50.0':
    optionalDependencies:
      '@aaif/goose-binary-linux-x64': 1.50.0

  '@aaif/goose-binary-linux-x64@1.50.0':
    optional: true
