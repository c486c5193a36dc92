version: "2"

run:
  build-tags: [lab]
  # Wait for another run, as under make -j, and do not fail.
  allow-serial-runners: true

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
        # The layers of docs/architecture.md, from the bottom up. Each lists all that it may import.
        model:
          files: ["**/internal/model/**", "!$test"]
          list-mode: strict
          allow: [$gostd]
        drivers:
          files: ["**/internal/drivers/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/otel-rdma/rdmareceiver/internal/glob
            - github.com/otel-rdma/rdmareceiver/internal/model
        kernel:
          files: ["**/internal/kernel/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/Mellanox/rdmamap
            - github.com/mdlayher
            - github.com/prometheus/procfs
            - golang.org/x/sys
            - github.com/otel-rdma/rdmareceiver/internal/drivers
            - github.com/otel-rdma/rdmareceiver/internal/glob
            - github.com/otel-rdma/rdmareceiver/internal/kernel
            - github.com/otel-rdma/rdmareceiver/internal/model
        analyze:
          files: ["**/internal/analyze/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/otel-rdma/rdmareceiver/internal/analyze
            - github.com/otel-rdma/rdmareceiver/internal/drivers
            - github.com/otel-rdma/rdmareceiver/internal/glob
            - github.com/otel-rdma/rdmareceiver/internal/model
        # Within health, the histories and the state machine know neither each other nor any rule.
        evidence-and-faults:
          files: ["**/health/evidence/**", "**/health/faults/**", "**/health/saved/**"]
          deny:
            - pkg: github.com/otel-rdma/rdmareceiver/internal/analyze/health
              desc: only packages rules and health join these
        status:
          files: ["**/internal/status/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/otel-rdma/rdmareceiver/internal/drivers
            - github.com/otel-rdma/rdmareceiver/internal/glob
            - github.com/otel-rdma/rdmareceiver/internal/model
        sources:
          files: ["**/internal/source/**", "!$test"]
          deny:
            - pkg: go.uber.org/zap
              desc: a source reports problems, and the scraper logs them
            - pkg: github.com/otel-rdma/rdmareceiver/internal/scrape
              desc: the scraper runs the sources
        emit:
          files: ["**/internal/emit/**", "!$test"]
          deny:
            - pkg: github.com/otel-rdma/rdmareceiver/internal/kernel
              desc: emit knows only the model
            - pkg: github.com/otel-rdma/rdmareceiver/internal/source
              desc: emit knows only the model
            - pkg: github.com/otel-rdma/rdmareceiver/internal/analyze
              desc: emit knows only the model
        only-emit-writes-pdata:
          files: ["**/internal/**", "!**/internal/emit/**", "!**/internal/metadata/**", "!**/test/**"]
          deny:
            - pkg: go.opentelemetry.io/collector/pdata
              desc: only package emit writes pdata
            - pkg: github.com/otel-rdma/rdmareceiver/internal/emit
              desc: only the receiver calls package emit
        runs-no-program:
          files: ["**/internal/**", "**/receiver/**", "!$test", "!**/test/**", "!**/deploy/**", "!**/cmd/**"]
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
