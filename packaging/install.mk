# SPDX-License-Identifier: MIT
# make install and make uninstall. The command finds its files from its own folder, so bin/,
# lib/tieremu/ and share/tieremu/ cannot move apart. Only the libraries for users' programs can.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
VERSION := $(shell sed -n 's/.*TIEREMU_VERSION "\(.*\)"/\1/p' userspace/base/version.h)

MANUAL := $(BUILD)/share/man/man1
NAMES := $(notdir $(PROGRAMS))
top = $(DESTDIR)$(PREFIX)
libs = $(DESTDIR)$(LIBDIR)
completions = $(top)/share/bash-completion/completions
dkms_source = $(top)/src/tieremu-$(VERSION)
# That of KDIR's headers, if there are any.
module_release = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h 2>/dev/null)

# copy_tree FROM,TO: replaces TO, so that no file of an older version stays in it.
define copy_tree
rm -rf "$(2)" && install -d "$(2)"
tar -C $(1) -c --exclude=__pycache__ --mode=go=u-w . | tar -C "$(2)" -xp --no-same-owner
endef

define install_library
install -t "$(libs)" $(BUILD)/lib/lib$(1).so.1
ln -sf lib$(1).so.1 "$(libs)/lib$(1).so"
{ printf 'prefix=%s\nlibdir=%s\n' "$(PREFIX)" "$(LIBDIR)" && \
	sed '/^#/d; s/@VERSION@/$(VERSION)/' packaging/$(1).pc.in; } | \
	install -D -m 644 /dev/stdin "$(libs)/pkgconfig/$(1).pc"
endef

define check_folders
$(if $(filter-out /%,$(firstword $(PREFIX) .) $(firstword $(LIBDIR) .)), \
	$(error PREFIX and LIBDIR must start with /, as in PREFIX=/opt/tieremu))
endef

# The loader finds a library in /usr/local/lib only through its cache.
refresh_loader = $(if $(DESTDIR),,$(if $(filter /usr/%,$(LIBDIR)),/sbin/ldconfig))

.PHONY: manual install install-userspace install-dkms install-module uninstall

manual: $(MANUAL)/tieremu.1

$(MANUAL)/tieremu.1: packaging/manual.py $(PROGRAMS) $(wildcard userspace/analysis/tieremu/verbs/*.py) \
		| $(BUILD)/lib/tieremu/python $(BUILD)/share/tieremu
	rm -rf $(@D) && mkdir -p $(@D)
	python3 packaging/manual.py $(VERSION) $(@D) $(PROGRAMS)

install: install-userspace install-dkms install-module

install-userspace: userspace manual
	$(check_folders)
	install -D -t "$(top)/bin" $(PROGRAMS)
	install -D -m 644 -t "$(top)/lib/tieremu" $(filter %-preload.so,$(CLIENT_FILES)) $(PLUGIN)
	$(if $(TRACER),install -t "$(top)/lib/tieremu" $(TRACER))
	$(call copy_tree,userspace/analysis/tieremu,$(top)/lib/tieremu/python/tieremu)
	$(call copy_tree,configs,$(top)/share/tieremu)
	install -m 644 userspace/result/schema.json "$(top)/share/tieremu"
	install -D -t "$(top)/share/tieremu/scripts" $(addprefix scripts/,capture-upi interfere rmap-job setup_waste)
	sed 's|@PREFIX@|$(PREFIX)|' packaging/sudoers.in | install -m 644 /dev/stdin "$(top)/share/tieremu/sudoers"
	$(call copy_tree,docs,$(top)/share/doc/tieremu/docs)
	install -m 644 README.md CHANGELOG.md "$(top)/share/doc/tieremu"
	install -D -m 644 -t "$(top)/share/man/man1" $(MANUAL)/*.1
	install -D -m 644 packaging/completion.bash "$(completions)/tieremu"
	for name in $(filter-out tieremu,$(NAMES)); do ln -sf tieremu "$(completions)/$$name"; done
	install -D -m 644 -t "$(top)/include" $(filter %.h,$(CLIENT_FILES))
	install -D -m 644 -t "$(libs)" $(BUILD)/lib/libtieremu.a
	$(call install_library,tieremu)
	$(call install_library,rmap)
	$(refresh_loader)

install-dkms:
	$(check_folders)
	$(call copy_tree,kmod,$(dkms_source))
	sed 's/@VERSION@/$(VERSION)/' packaging/dkms.conf.in | \
		install -m 644 /dev/stdin "$(dkms_source)/dkms.conf"

install-module: module
	$(check_folders)
	$(if $(module_release),install -D -m 644 -t "$(top)/lib/tieremu/kmod/$(module_release)" \
		$(BUILD)/kmod/$(module_release)/tieremu.ko)

# Folders that other software shares, such as bin/, stay.
uninstall:
	$(check_folders)
	rm -rf "$(top)/lib/tieremu" "$(top)/share/tieremu" "$(top)/share/doc/tieremu" "$(dkms_source)"
	for name in $(NAMES); do rm -f "$(top)/bin/$$name" "$(completions)/$$name" \
		"$(top)/share/man/man1/$$name.1" "$(top)/share/man/man1/$$name"-*.1; done
	for name in tieremu rmap; do rm -f "$(top)/include/$$name.h" "$(libs)/lib$$name".* \
		"$(libs)/pkgconfig/$$name.pc"; done
	$(refresh_loader)
