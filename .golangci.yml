version: "2"
run:
  build-tags: [lab, vm]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, forbidigo, misspell, unconvert]
  settings:
    depguard:
      rules:
        deciding-does-no-io:
          list-mode: strict
          files: ["**/pkg/internal/lifecycle/*", "**/pkg/internal/schedule/*", "!$test"]
          allow: [cmp$, maps$, math$, slices$, time$, rhel-upgrade/pkg/internal/lifecycle$]
        the-host-side-stays-small:
          files: ["**/pkg/internal/{agent,cmdline,host,noderesult,report/layout,report/nodereport}/**", "!$test"]
          deny: [{pkg: k8s.io}, {pkg: rhel-upgrade/pkg/gate}, {pkg: rhel-upgrade/pkg/internal/cluster}, {pkg: rhel-upgrade/pkg/internal/nodestate}, {pkg: rhel-upgrade/pkg/internal/upgrade}]
        a-node-knows-no-run:
          files: ["**/pkg/internal/upgrade/*"]
          deny: [{pkg: rhel-upgrade/pkg/internal/rollout}]
    forbidigo:
      forbid: [{pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewT.*)$', msg: the time is an argument}]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: pkg/internal/(lifecycle|schedule)/}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
