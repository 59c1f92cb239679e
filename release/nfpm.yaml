# The .deb. release/build runs nfpm in the folder that it has laid out for one architecture.
name: lernie
arch: ${ARCH}
version: ${VERSION}
section: devel
priority: optional
maintainer: The lernie authors
license: MIT
description: |
  run LLM agents that you can stop, resume and trust
  Each conversation is a git branch, each step a commit, and each process
  that an agent starts is accounted for.
depends:
  - git (>= 1:2.39)
recommends:
  - ca-certificates
contents:
  - {src: bin/lernie, dst: /usr/bin/lernie}
  - {src: share/man/man1/lernie.1.gz, dst: /usr/share/man/man1/lernie.1.gz}
  - {src: share/bash-completion/completions/lernie, dst: /usr/share/bash-completion/completions/lernie}
  - {src: share/zsh/site-functions/_lernie, dst: /usr/share/zsh/vendor-completions/_lernie}
  - {src: share/fish/vendor_completions.d/lernie.fish, dst: /usr/share/fish/vendor_completions.d/lernie.fish}
  - {src: share/doc/lernie/LICENSE, dst: /usr/share/doc/lernie/copyright}
  - {src: share/doc/lernie, dst: /usr/share/doc/lernie, type: tree}
  - {src: share/lernie, dst: /usr/share/lernie, type: tree}
