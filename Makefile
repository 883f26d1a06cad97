VERSION := 0.3.0
# A host's installed copy is used only if this matches, so uncommitted changes are part of it.
DIRTY := $(shell git diff --quiet HEAD 2>/dev/null || git diff HEAD 2>/dev/null | cksum | sed 's/ .*//; s/^/-dirty-/')
COMMIT := $(addsuffix $(DIRTY),$(shell git rev-parse --short=12 HEAD 2>/dev/null))
LDFLAGS := -s -w -X rhel-upgrade/pkg/internal/common/buildinfo.version=$(VERSION) -X rhel-upgrade/pkg/internal/common/buildinfo.commit=$(COMMIT)
export CGO_ENABLED := 0
SYSTEM := $(shell go env GOOS)
PRODUCT := ./cmd/... ./pkg/...

CORES := $(shell getconf _NPROCESSORS_ONLN)
# Each lab test has a cluster of its own, which keeps most of a core busy.
LABS ?= $(shell expr $(CORES) \* 3 / 2)
LAB_TEST := go test -tags lab -count=1 -timeout 150m -p 1 -parallel $(LABS)
# The operator's own binaries, if given. Each test runs in its package's directory.
override REAL_MCD := $(if $(REAL_MCD),$(shell realpath -m -- "$(REAL_MCD)"))
override REAL_MCC := $(if $(REAL_MCC),$(shell realpath -m -- "$(REAL_MCC)"))
export REAL_MCD REAL_MCC

.PHONY: build demo test test-rest lint vet unit-test simulate lab host-test host-seeds lab-test faults vm-test bench

# $(call program,FILE,OS,ARCH,FLAGS) builds the product. For Linux it carries the small program that hosts are sent.
# The parts are kept, so that Go links them again only after a change.
define program
	GOOS=$(2) GOARCH=$(3) go build $(4) -ldflags '$(LDFLAGS)' -o bin/parts/$(2)-$(3)/ ./cmd/rhel-upgrade $(if $(filter linux,$(2)),./cmd/rhel-upgrade-host)
	mkdir -p $(dir $(1))
	rm -f $(1)
	cp bin/parts/$(2)-$(3)/rhel-upgrade $(1)
	$(if $(filter linux,$(2)),GOOS= GOARCH= go run ./pkg/internal/admin/remote/attached/attach $(1) bin/parts/$(2)-$(3)/rhel-upgrade-host)
endef

build:
	$(call program,bin/rhel-upgrade,$(SYSTEM),$(shell go env GOARCH))
ifeq ($(SYSTEM),linux)
	go build -o bin/lab ./test/lab/cmd/lab
endif

demo: build
	test/demo/run

# It ends with what this machine had to leave out, which with REQUIRE_LAB is a failure.
test: build
	go run ./test/all $(if $(REQUIRE_LAB),-require-all)

# The lab tests that make test leaves to CI.
test-rest: build
	go run ./test/all -rest $(if $(REQUIRE_LAB),-require-all)

lab: build
	bin/lab prepare

lint:
	.ci/lint-go ./...
	.ci/lint-python

# Nothing of this runs, so it need not be optimised.
vet:
	GOOS=darwin GOARCH=arm64 go vet -gcflags='all=-N -l' $(PRODUCT)
	GOOS=linux GOARCH=s390x go vet -gcflags='all=-N -l' $(PRODUCT)

RACE ?= 1
unit-test:
	$(if $(RACE),CGO_ENABLED=1) go test $(if $(RACE),-race) $(TEST_FLAGS) $(if $(filter linux,$(SYSTEM)),./...,$(PRODUCT))

# The unit tests run a few seeds too, under the race detector.
SEEDS ?= 100000
simulate:
	go test -count=1 -timeout 0 ./pkg/internal/suites/simulation -run TestSimulation -seeds $(SEEDS)

host-test: lab
	$(LAB_TEST) ./pkg/internal/suites/hostlab $(TEST_FLAGS)

HOST_SEEDS ?= 300
host-seeds: lab
	$(LAB_TEST) ./pkg/internal/suites/hostlab -run TestSeeds -seeds $(HOST_SEEDS)

lab-test: lab
	$(LAB_TEST) $(TEST_FLAGS) ./test/lab ./test/e2e

faults: lab
	$(LAB_TEST) ./test/e2e -v -run '^TestFaults$$' -all-faults | awk '{ print } /--- PASS: TestFaults\// { passed++ } /--- FAIL: TestFaults\// { failed++ } /^ok/ { ok = 1 } \
		END { printf "%d passed, %d failed\n", passed, failed; exit !(ok && passed) }'

# One guest for each core. The tests get a network namespace of their own, with nothing in it.
VM_DIST := $(CURDIR)/bin/vm
vm-test: build
	bin/lab prepare-vm
	$(MAKE) --no-print-directory dist-rpm-amd64 DIST=$(VM_DIST) DIST_BUILD_FLAGS=
	go test -tags vm -ldflags '$(LDFLAGS)' -count=1 -timeout 0 -parallel $(CORES) -exec 'unshare --net' -v ./pkg/internal/suites/vmtest -run '$(RUN)' \
		-binary $(CURDIR)/bin/rhel-upgrade -rpm $(VM_DIST)/$(call rpm_name,amd64)

bench: lab
	go run ./test/bench $(BENCH)

include packaging/dist.mk
