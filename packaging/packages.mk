# SPDX-License-Identifier: MIT
# The source archive and the packages, all in build/packages. Each is built from the archive, apart
# from this tree and with its distribution's compiler flags.

PACKAGES := $(BUILD)/packages
ARCHIVE := $(PACKAGES)/tieremu-$(VERSION).tar.gz
SHIPPED := CHANGELOG.md LICENSES Makefile README.md configs docs kmod packaging pyproject.toml ruff.toml \
	scripts tests userspace .clang-format .clang-tidy

.PHONY: dist deb rpm wheel test-packages test-clone

dist:
	@mkdir -p $(PACKAGES)
	tar -czf $(ARCHIVE) --exclude=__pycache__ --owner=0 --group=0 --mode=go=u-w --sort=name \
		--transform='s,^,tieremu-$(VERSION)/,S' $(SHIPPED)

deb: dist
	scripts/deps deb
	packaging/build-deb $(VERSION) $(ARCHIVE) $(if $(PLUGIN),,pkg.tieremu.noslurm)

rpm: dist
	scripts/deps rpm
	packaging/build-rpm $(VERSION) $(ARCHIVE) $(if $(PLUGIN),--with slurm)

wheel:
	scripts/deps wheel
	/usr/bin/python3 -m hatchling build --target wheel --directory $(PACKAGES)

test-packages:
	scripts/deps test-packages
	$(MAKE) deb
	lintian --fail-on error,warning $(PACKAGES)/tieremu_$(VERSION)_amd64.changes
	tests/packages/run

test-clone:
	scripts/deps test-clone
	tests/packages/clone
