version: "2"

run:
  build-tags: [lab]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      rules:
        sources-know-no-pdata:
          files: ["**/internal/**", "!**/internal/metadata/**", "!**/test/**"]
          deny:
            - pkg: go.opentelemetry.io/collector/pdata
              desc: only the receiver package writes pdata
        runs-no-program:
          files: ["**/internal/**", "**/receiver/**", "!$test", "!**/test/**", "!**/deploy/**"]
          deny:
            - pkg: os/exec
              desc: the receiver runs no program
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets: [std-error-handling]

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/otel-rdma/rdmareceiver]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
