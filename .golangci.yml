version: "2"

run:
  build-tags: [integration, chaos, gateways, stores, vendors, hosts, lce]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting

  settings:
    errcheck:
      # Printing to a terminal or a buffer has no failure worth handling. Every
      # other ignored error, Close included, is spelled `_ =`.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    misspell:
      locale: UK
      # Comments only: strings hold the names of Hadoop's and Spark's settings.
      mode: restricted
      # Terms that Go, Hadoop or Maven spell this way.
      ignore-rules: [artifact, artifacts, authorization, canceled, localize, localized, localizer, marshaled, marshaling, serializer]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allow-types-before: "*testing.T,*testing.F,testing.TB"}]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disable-checks-on-methods]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: redefines-builtin-id
        - name: superfluous-else
        - name: time-naming
        - name: unexported-return
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
          arguments: [[], [], [{skip-package-name-checks: true}]]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/bobbin/bobbin]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
