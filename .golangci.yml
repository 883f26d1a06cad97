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
          files: ["**/pkg/internal/admin/{lifecycle,schedule}/*", "!$test"]
          allow: [cmp$, maps$, math$, slices$, time$, rhel-upgrade/pkg/internal/admin/lifecycle$]
        the-installer-does-no-io:
          list-mode: strict
          files: ["**/pkg/internal/host/install/*", "**/pkg/internal/common/{hoststate,lists,problem,redact,release}/*", "!$test"]
          allow:
            - cmp$
            - context$
            - embed$
            - errors$
            - fmt$
            - regexp$
            - slices$
            - strconv$
            - strings$
            - time$
            - sigs.k8s.io/yaml$
            - rhel-upgrade/pkg/internal/common/hoststate$
            - rhel-upgrade/pkg/internal/common/lists$
            - rhel-upgrade/pkg/internal/common/problem$
            - rhel-upgrade/pkg/internal/common/redact$
            - rhel-upgrade/pkg/internal/common/release$
        the-host-side-stays-small:
          files: ["**/pkg/internal/{common,host}/**", "**/pkg/hostcli/*", "!$test"]
          deny: [{pkg: k8s.io}, {pkg: rhel-upgrade/pkg/gate}, {pkg: rhel-upgrade/pkg/internal/admin}]
        only-the-command-line-joins-the-sides:
          files: ["**/pkg/internal/{admin,common}/**", "!**/pkg/internal/admin/cli/*", "!$test"]
          deny: [{pkg: rhel-upgrade/pkg/internal/host}]
        a-node-knows-no-run:
          files: ["**/pkg/internal/admin/upgrade/**"]
          deny: [{pkg: rhel-upgrade/pkg/internal/admin/rollout}]
    forbidigo:
      forbid: [{pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewT.*)$', msg: the time is an argument}]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: pkg/internal/(admin/lifecycle|admin/schedule|host/install)/}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
