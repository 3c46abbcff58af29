version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    depguard:
      rules:
        offline:
          files: ["**/template/*.go", "**/sanitize/*.go", "**/nested/*.go", "**/telemetry/*.go"]
          list-mode: lax
          allow: [skiff/internal/textfile]
          deny:
            - {pkg: github.com/aws, desc: these packages make no AWS call}
            - {pkg: net/http, desc: these packages make no AWS call}
            - {pkg: skiff/internal, desc: these packages stand alone}
        builds:
          files: ["**/internal/build/**", "**/internal/archive/**"]
          deny:
            - {pkg: github.com/aws, desc: a build knows nothing of AWS}
            - {pkg: skiff/template, desc: a build knows nothing of templates}
        planner:
          files: ["**/sync/plan*.go", "**/sync/parameters.go", "**/sanitize/*.go", "!$test"]
          deny:
            - {pkg: context, desc: the planner does no I/O}
            - {pkg: os, desc: the planner does no I/O}
            - {pkg: io, desc: the planner does no I/O}
            - {pkg: net, desc: the planner does no I/O}
            - {pkg: github.com/aws, desc: the planner does no I/O}
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until)$', msg: the planner has no clock}
        - {pattern: '^time\.Sleep$', msg: wait on a condition}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    revive:
      rules:
        - {name: package-comments}
        - {name: context-as-argument, arguments: [{allowTypesBefore: "*testing.T"}]}
        - {name: receiver-naming}
        - {name: var-naming}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], text: no clock, path-except: '^(sync/(plan.*|parameters)|internal/flow/plan|sanitize/.*)\.go$'}
formatters:
  enable: [gofmt]
