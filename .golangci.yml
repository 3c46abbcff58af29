version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, lll, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    depguard:
      rules:
        # Each rule lists the internal packages that a layer may import. docs/architecture.md draws them.
        values:
          files:
            - "**/{nested,sanitize,telemetry,template}/*.go"
            - "**/internal/{async,blob,config,cpu,diff,filestat,limit,nodes,policy,sam,suggest,textfile,validate,watch,yamlwalk}/*.go"
            - "!**/internal/sandbox/**"
            - "!$test"
          list-mode: lax
          allow:
            - skiff/internal/diff
            - skiff/internal/filestat
            - skiff/internal/limit
            - skiff/internal/nodes
            - skiff/internal/sam
            - skiff/internal/suggest
            - skiff/internal/textfile
            - skiff/internal/yamlwalk
          deny: &offline
            - {pkg: skiff/internal, desc: it is not in a layer below}
            - {pkg: skiff/sync, desc: it is not in a layer below}
            - {pkg: github.com/aws, desc: this layer makes no AWS call}
        builds:
          files: ["**/internal/{archive,build,localrun}/**", "!**/buildtest/**", "!$test"]
          list-mode: lax
          allow:
            - skiff/internal/archive
            - skiff/internal/blob
            - skiff/internal/build$
            - skiff/internal/build/cache
            - skiff/internal/build/paths
            - skiff/internal/cpu
            - skiff/internal/filestat
            - skiff/internal/textfile
            - skiff/telemetry
          deny:
            - {pkg: skiff/, desc: "a build knows nothing of templates, or of another toolchain"}
            - {pkg: github.com/aws, desc: a build knows nothing of AWS}
        workspace:
          files: ["**/internal/workspace/*.go", "!$test"]
          list-mode: lax
          allow:
            - skiff/internal/archive
            - skiff/internal/blob
            - skiff/internal/build
            - skiff/internal/cdk
            - skiff/internal/limit
            - skiff/internal/suggest
            - skiff/internal/textfile
          deny: *offline
        stack:
          files: ["**/internal/{artifact,awsclient,companion,deploy,packager,signing,stack,state}/*.go", "!$test"]
          deny:
            - {pkg: skiff/internal/flow, desc: it is not in a layer below}
            - {pkg: skiff/internal/plan, desc: it is not in a layer below}
            - {pkg: skiff/internal/direct, desc: it is not in a layer below}
        contract:
          files: ["**/internal/{direct,flow}/*.go", "!$test"]
          deny:
            - {pkg: github.com/aws/aws-sdk-go-v2/service, desc: a service belongs in a package of its own}
        flows:
          files: ["**/internal/{direct,flow}/**", "!$test"]
          deny:
            - {pkg: skiff/internal/flow/, desc: a flow knows no other service's}
            - {pkg: skiff/internal/plan, desc: it is not in a layer below}
            - {pkg: skiff/internal/packager, desc: it is not in a layer below}
        pure:
          files: ["**/internal/{change,packager,plan}/*.go", "**/sanitize/*.go", "!$test"]
          deny:
            - {pkg: context, desc: this package does no I/O}
            - {pkg: os, desc: this package does no I/O}
            - {pkg: io, desc: this package does no I/O}
            - {pkg: net, desc: this package does no I/O}
            - {pkg: github.com/aws, desc: this package does no I/O}
        sandbox:
          files: ["**/internal/sandbox/**", "!$test"]
          list-mode: lax
          allow: [skiff/internal/archive, skiff/internal/blob, skiff/internal/localrun, skiff/internal/sandbox]
          deny:
            - {pkg: skiff/internal, desc: "the sandbox checks the product, so it shares little with it"}
        product:
          files: ["$all", "!**/internal/{cli,sandbox}/**", "!**/main.go", "!$test"]
          deny:
            - {pkg: skiff/internal/cli, desc: only the command line uses it}
            - {pkg: skiff/internal/sandbox, desc: only the command line uses it}
            - {pkg: skiff/internal/ui, desc: only the command line uses it}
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
      - {linters: [forbidigo], text: no clock, path-except: '^(internal/(change|packager|plan)|sanitize)/'}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
