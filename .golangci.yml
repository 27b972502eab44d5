version: "2"

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        loader:
          files: ["!**/internal/dl/*.go"]
          deny:
            - pkg: github.com/ebitengine/purego
              desc: use internal/dl, which keeps the cause of a failed load
    errcheck:
      verbose: true # names the receiver's type, for the rules below
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: error-return
        - name: error-strings
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
  exclusions:
    rules:
      # Closing or flushing a file is where a full disk may show, so only our own grids, plans and the like are exempt.
      - linters: [errcheck]
        text: '\(\*?github\.com/pencilfft/pencil/.*\)\.Close` is not checked'
      - linters: [errcheck]
        text: '`(fmt\.Fprint(f|ln)?|os\.Remove(All)?|os\.(Uns|S)etenv)` is not checked'
      - path: _test\.go
        linters: [errcheck]
        text: '(Close|Flush)` is not checked'
      - path: _test\.go
        linters: [unparam]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
