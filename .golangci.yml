version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - lll
    - misspell
    - nilerr
    - revive
    - rowserrcheck
    - unconvert
    - unparam
  settings:
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    rules:
      - linters: [lll]
        path: _test\.go
      - linters: [lll]
        source: regexp\.MustCompile
    presets:
      - std-error-handling

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
