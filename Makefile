VERSION := 0.1.0
# A host's installed copy is used only if this matches, so uncommitted changes are part of it.
COMMIT := $(shell git rev-parse --short=12 HEAD 2>/dev/null)$(shell git diff --quiet HEAD 2>/dev/null || git diff HEAD 2>/dev/null | cksum | sed 's/ .*//; s/^/-dirty-/; s/^-dirty-4294967295$$//')
LDFLAGS := -s -w -X rhel-upgrade/pkg/internal/buildinfo.version=$(VERSION) -X rhel-upgrade/pkg/internal/buildinfo.commit=$(COMMIT)
export CGO_ENABLED := 0

.PHONY: build
build:
	go build -ldflags '$(LDFLAGS)' -o bin/rhel-upgrade ./cmd/rhel-upgrade
	go build -o bin/lab ./test/lab/cmd/lab
