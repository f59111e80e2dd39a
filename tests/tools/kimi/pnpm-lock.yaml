lockfileVersion: '9.0'

settings:
  autoInstallPeers: true
  excludeLinksFromLockfile: false

importers:

  .:
    dependencies:
      '@moonshot-ai/kimi-code':
        specifier: 2.11.1
        version: 2.11.1

packages:

  '@mariozechner/clipboard-darwin-arm64@0.3.9':
    resolution: {integrity: sha512-BfgV7vCEWZwJwZJw03r6bP5+tf0iI/ANuQYCxi9RNn7FrWB3yzGuMKCrNLRl6V761vXRdL8+OqZ0wd4TqlsNOQ==}
    engines: {node: '>= 10'}
    cpu: [arm64]
    os: [darwin]

  '@mariozechner/clipboard-darwin-universal@0.3.9':
    resolution: {integrity: sha512-BGGR4iA9Z2shAjI65eI5xtyb3LYNlDW9X3gxKxDbqtbnREohsrqznov6zpKoIrsRWpzlYVEdKphS7ksJ0/ndSQ==}
    engines: {node: '>= 10'}
    os: [darwin]

  '@mariozechner/clipboard-darwin-x64@0.3.9':
    resolution: {integrity: sha512-4kURmCbS6nt8uYhtmWpUcJWyPHfmAr5dTpXD1nO3pIfa+TSQ9DbrGOYCKH+aEFW47XhQ4Vp8ZTszie+wfFvDKg==}
    engines: {node: '>= 10'}
    cpu: [x64]
    os: [darwin]

  '@mariozechner/clipboard-linux-arm64-gnu@0.3.9':
    resolution: {integrity: sha512-g59OkUGP2DDfCOIKypHeYgv2M55u/cKvXa5dSxFbEJ34XvIQMdcVmpKCkGUro3ZgefXiGVdwguvTMQGpHWzIXw==}
    engines: {node: '>= 10'}
    cpu: [arm64]
    os: [linux]
    libc: [glibc]

  '@mariozechner/clipboard-linux-arm64-musl@0.3.9':
    resolution: {integrity: sha512-AGuJdgKsmJdm4Pych7kv3sqe591ERRaAHW3xjLooiFzn8J+PxUyof++7YZrB5Y5tpnTO+K18Og3taj2NpluCRQ==}
    engines: {node: '>= 10'}
    cpu: [arm64]
    os: [linux]
    libc: [musl]

  '@mariozechner/clipboard-linux-riscv64-gnu@0.3.9':
    resolution: {integrity: sha512-DXBEAiuMpk7dhS1a9NzNxVAFi1vaKoPu7rQNgY8LIDLGrK3lnIp3nT10DUum+PKVJoJppIP+NAA8IZe4DMNDPw==}
    engines: {node: '>= 10'}
    cpu: [riscv64]
    os: [linux]
    libc: [glibc]

  '@mariozechner/clipboard-linux-x64-gnu@0.3.9':
    resolution: {integrity: sha512-WORrMLd6EpElEME7JRKfSaY34nW1P5LbdgK5YNCS1ncG2LqmITsSMEJ8nh2mpvxb3TxqbOOKgY7k9eMJYlW9Mw==}
    engines: {node: '>= 10'}
    cpu: [x64]
    os: [linux]
    libc: [glibc]

  '@mariozechner/clipboard-linux-x64-musl@0.3.9':
    resolution: {integrity: sha512-/DHn+1DrfL6oRaPPWXaOKvonFFrni666fxd+zFqiQEfvBH0tsHVWjq9iqBk0oDp0qaPA72lIMy5BptxISBEhZQ==}
    engines: {node: '>= 10'}
    cpu: [x64]
    os: [linux]
    libc: [musl]

  '@mariozechner/clipboard-win32-arm64-msvc@0.3.9':
    resolution: {integrity: sha512-O5FHD3ErkMwMhNzAfu3ggy0ug4z7btZuoQgwwxlzPrwV2bxlD6WDpqBY4NCgICAgZdDKdp+loUEKVAVt8aYnhQ==}
    engines: {node: '>= 10'}
    cpu: [arm64]
    os: [win32]

  '@mariozechner/clipboard-win32-x64-msvc@0.3.9':
    resolution: {integrity: sha512-ihQC3EufqEY81vhXBgVBtK4prL+wc62zJsSvxrgz7K1hsdt6OObz6v9p3Rn1OG3GJksTTKMJF0u/guMISHPhSA==}
    engines: {node: '>= 10'}
    cpu: [x64]
    os: [win32]

  '@mariozechner/clipboard@0.3.9':
    resolution: {integrity: sha512-ABnA53mdfkGZwOFUdZNv2S0CWGO/EIuPj8Vv9xmBFmSYg/qFc7ihO6q5FcQjvoE67kZpWkEc4AhD6B/os04yuA==}
    engines: {node: '>= 10'}

  '@moonshot-ai/kimi-code@2.11.1':
    resolution: {integrity: sha512-uNtYZ1jlPOm6cpFPFUdMmFKkkFys4Jdsv88tZWSzRl+oQq0ambL6p9woCEcxg5dM6+FVnUEPeGwFmigLCsPgZg==}
    engines: {node: '>=24.15.0'}
    hasBin: true

snapshots:

  '@mariozechner/clipboard-darwin-arm64@0.3.9':
    optional: true

  '@mariozechner/clipboard-darwin-universal@0.3.9':
    optional: true

  '@mariozechner/clipboard-darwin-x64@0.3.9':
    optional: true

  '@mariozechner/clipboard-linux-arm64-gnu@0.3.9':
    optional: true

  '@mariozechner/clipboard-linux-arm64-musl@0.3.9':
    optional: true

  '@mariozechner/clipboard-linux-riscv64-gnu@0.3.9':
    optional: true

  '@mariozechner/clipboard-linux-x64-gnu@0.3.9':
    optional: true

  '@mariozechner/clipboard-linux-x64-musl@0.3.9':
    optional: true

  '@mariozechner/clipboard-win32-arm64-msvc@0.3.9':
    optional: true

  '@mariozechner/clipboard-win32-x64-msvc@0.3.9':
    optional: true

  '@mariozechner/clipboard@0.3.9':
    optionalDependencies:
      '@mariozechner/clipboard-darwin-arm64': 0.3.9
      '@mariozechner/clipboard-darwin-universal': 0.3.9
      '@mariozechner/clipboard-darwin-x64': 0.3.9
      '@mariozechner/clipboard-linux-arm64-gnu': 0.3.9
      '@mariozechner/clipboard-linux-arm64-musl': 0.3.9
      '@mariozechner/clipboard-linux-riscv64-gnu': 0.3.9
      '@mariozechner/clipboard-linux-x64-gnu': 0.3.9
      '@mariozechner/clipboard-linux-x64-musl': 0.3.9
      '@mariozechner/clipboard-win32-arm64-msvc': 0.3.9
      '@mariozechner/clipboard-win32-x64-msvc': 0.3.9
    optional: true

  '@moonshot-ai/kimi-code@2.11.1':
    optionalDependencies:
      '@mariozechner/clipboard': 0.3.9
