version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocognit
    - misspell
    - revive
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    staticcheck:
      checks: [all, -QF*]
    gocognit:
      min-complexity: 40
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
        - name: error-return
        - name: error-strings
        - name: indent-error-flow
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
  exclusions:
    rules:
      # The linter does not see that methods implement a generic interface.
      - path: internal/graph/(enclose|exact|native)\.go
        linters: [unused]
    generated: lax
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
