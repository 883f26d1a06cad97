# `make dist` writes a release to DIST. The including Makefile sets VERSION, and says how to build the program.
DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 linux/ppc64le linux/s390x darwin/amd64 darwin/arm64
DIST_BUILD_FLAGS ?= -trimpath
# An OpenPGP secret key's file. If the key has a passphrase, put it in NFPM_PASSPHRASE.
RPM_SIGNING_KEY ?=

NFPM_VERSION := v2.48.0
NFPM_DIR := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/rhel-upgrade-tools/nfpm-$(NFPM_VERSION)
NFPM ?= $(NFPM_DIR)/nfpm

rpm_arch_amd64 := x86_64
rpm_arch_arm64 := aarch64
rpm_arch_ppc64le := ppc64le
rpm_arch_s390x := s390x
rpm_name = rhel-upgrade-$(VERSION)-1.$(rpm_arch_$(1)).rpm

dist_linux := $(patsubst linux/%,%,$(filter linux/%,$(PLATFORMS)))
dist_binaries := $(addprefix rhel-upgrade-,$(subst /,-,$(PLATFORMS)))
dist_collection := rhel_upgrade-workers-$(VERSION).tar.gz
dist_files := $(dist_binaries) $(foreach arch,$(dist_linux),$(call rpm_name,$(arch))) $(dist_collection) Containerfile rbac.yaml rbac-optional.yaml rbac-health-check.yaml alerts.yaml job.yaml cronjob.yaml
dist_work := $(DIST)/.work

.PHONY: dist dist-collection dist-inputs dist-always
dist: $(addprefix $(DIST)/,$(dist_binaries)) $(addprefix dist-rpm-,$(dist_linux)) dist-collection
	cp packaging/Containerfile $(addprefix packaging/cluster/,rbac.yaml rbac-optional.yaml rbac-health-check.yaml alerts.yaml) $(DIST)/
	for name in job cronjob; do sed 's/:VERSION$$/:$(VERSION)/' packaging/cluster/$$name.yaml >$(DIST)/$$name.yaml || exit; done
	cd $(DIST) && sha256sum $(dist_files) >SHA256SUMS
	rm -rf $(dist_work)

# The binary finds those of other architectures by this name.
$(DIST)/rhel-upgrade-%: dist-always
	$(call program,$@,$(word 1,$(subst -, ,$*)),$(word 2,$(subst -, ,$*)),$(DIST_BUILD_FLAGS))

# What the RPMs and the collection are made from, free of Python's caches and of the checkout's umask.
dist-inputs:
	rm -rf $(dist_work)
	mkdir -p $(dist_work)
	cp -R playbooks docs LICENSE $(wildcard README.md CHANGELOG.md) packaging/nfpm.yaml packaging/completion packaging/collection $(dist_work)/
	find $(dist_work) -name __pycache__ -prune -exec rm -r {} +
	chmod -R u=rwX,go=rX $(dist_work)

$(dist_work)/rhel-upgrade.1.gz: $(DIST)/rhel-upgrade-$(shell go env GOHOSTOS)-$(shell go env GOHOSTARCH) dist-inputs
	$< man >$(basename $@)
	gzip -9n $(basename $@)

dist-rpm-%: $(DIST)/rhel-upgrade-linux-% $(dist_work)/rhel-upgrade.1.gz | $(NFPM)
	cd $(dist_work) && VERSION=$(VERSION) GOARCH=$* BINARY=$(abspath $<) RPM_SIGNING_KEY=$(abspath $(RPM_SIGNING_KEY)) \
		$(abspath $(NFPM)) package --packager rpm --target ../$(call rpm_name,$*)

# A collection keeps plugins apart from roles.
dist-collection: dist-inputs
	cd $(dist_work)/collection && mkdir playbooks plugins && cp ../playbooks/*.yml playbooks/ && cp -R ../playbooks/roles ../LICENSE . && \
		mv roles/rhel_upgrade/action_plugins plugins/action && mv roles/rhel_upgrade/library plugins/modules && \
		cp -R ../docs . && echo 'version: $(VERSION)' >>galaxy.yml
	ansible-galaxy collection build --force --output-path $(DIST) $(dist_work)/collection

$(NFPM_DIR)/nfpm:
	GOBIN=$(NFPM_DIR) go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
