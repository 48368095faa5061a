# SPDX-License-Identifier: MIT

BUILD := build
VENV := $(BUILD)/deps/venv
RELEASE := $(shell uname -r)
KDIR ?= /lib/modules/$(RELEASE)/build

CFLAGS ?= -O2 -g
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Iuserspace -Ikmod -Wall -Wextra -Werror -Wshadow -pthread
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
LDLIBS := -Wl,--as-needed -linih -ljson-c -lnuma -lz -lm

sources = $(wildcard $(addsuffix /*.c,$(1)))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(call sources,$(1)))
programs = $(patsubst $(1)/%.c,$(2)%,$(call sources,$(1)))

# An archive for each folder that others use, the last layer first.
FOLDERS := $(shell grep -v '^\#' userspace/layers | tac)
# These are programs, or stand in front of libc.
NO_ARCHIVE := cli lbench slurm workloads preload fam/tracer rmap/run rmap/preload rmap/client%
archives = $(patsubst %,$(BUILD)/$(1)/userspace/%.a,$(2))
LIBRARY := $(call archives,obj,$(filter-out $(NO_ARCHIVE),$(FOLDERS)))
PROGRAMS := $(addprefix $(BUILD)/bin/,tieremu lbench rmap-run rmap-server) \
	$(call programs,userspace/workloads,$(BUILD)/bin/tieremu-)
# What users' programs load is built apart, as position-independent code.
pic = $(patsubst %.c,$(BUILD)/pic/%.o,$(1))
CLIENT_FILES := $(addprefix $(BUILD)/,include/tieremu.h lib/libtieremu.so lib/libtieremu.a \
	lib/tieremu/libtieremu-preload.so include/rmap.h lib/librmap.so lib/tieremu/librmap-preload.so)
# Built where Slurm's headers are. It loads only into the release of Slurm that those are from.
PLUGIN := $(if $(shell $(CC) $(CPPFLAGS) -E -include slurm/spank.h - </dev/null 2>/dev/null >&2 && echo y), \
	$(BUILD)/lib/tieremu/spank_tieremu.so)
TEST_TOOLS := $(call programs,tests/tools,$(BUILD)/tests/bin/) \
	$(call programs,tests/rmap,$(BUILD)/tests/bin/rmap-)
MPI_TOOLS := $(addprefix $(BUILD)/tests/bin/ranks.,mpich openmpi)
UNIT_TESTS := $(call programs,tests/unit,$(BUILD)/tests/unit/)
# Unit tests link against all of userspace, sanitized, except the files that hold a main().
UNIT_LIBRARY := $(call archives,asan,cli lbench $(filter-out $(NO_ARCHIVE),$(FOLDERS)))

.PHONY: all userspace module guest-programs test-programs test-ready demo check test test-long lint format bench soak clean
.SECONDARY:
.DELETE_ON_ERROR:

all: userspace manual module

userspace: $(PROGRAMS) $(CLIENT_FILES) $(PLUGIN) $(BUILD)/lib/tieremu/python $(BUILD)/share/tieremu

module:
ifneq ($(wildcard $(KDIR)/Makefile),)
	scripts/build-module $(KDIR)
else
	@echo "No headers for Linux $(RELEASE), so tieremu.ko is not built for this machine."
	@echo "To load it here, install linux-headers-$(RELEASE). The guest does not need them."
endif

guest-programs: userspace $(TEST_TOOLS)

test-programs: userspace server server-pcm $(TEST_TOOLS) $(MPI_TOOLS) $(UNIT_TESTS) \
	$(BUILD)/tests/bin/containers

demo:
	scripts/deps demo
	$(MAKE) -j$$(nproc) userspace
	scripts/vm --server -- scripts/demo
	env -u SUDO_UID $(BUILD)/bin/tieremu report --figures $(BUILD)/demo/figures $(BUILD)/demo/study

test-ready:
	scripts/deps test
	$(MAKE) -j$$(nproc) test-programs

check: test-ready
	tests/run check

test: test-ready
	tests/run

test-long: test-ready
	scripts/deps test-long
	$(MAKE) $(BUILD)/tests/java/Tables.class
	tests/run long
	tests/run debian-13

lint:
	scripts/lint

format:
	clang-format -i $$(find kmod userspace tests -name '*.[ch]')
	$(VENV)/bin/ruff format

bench:
	scripts/deps bench
	$(MAKE) -j$$(nproc) userspace $(TEST_TOOLS)
	tests/bench/run

soak:
	scripts/deps soak
	$(MAKE) -j$$(nproc) test-programs
	tests/run soak

# Keeps the downloaded kernels and Python tools.
clean:
	rm -rf $(filter-out $(BUILD)/deps,$(wildcard $(BUILD)/*))

define compile
@mkdir -p $(@D)
$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(1) -MMD -MP -c -o $@ $<
endef

define link
@mkdir -p $(@D)
$(CC) -pthread $(CFLAGS) $(LDFLAGS) $(1) -o $@ $(filter-out %.a,$^) $(filter %.a,$^) $(LDLIBS)
endef

$(BUILD)/obj/%.o: %.c
	$(call compile)
$(BUILD)/pic/%.o: %.c
	$(call compile,-fPIC)
$(BUILD)/asan/%.o: %.c
	$(call compile,$(SANITIZE))

define archive
@mkdir -p $(@D)
rm -f $@ && $(AR) qcs $@ $^
endef

members = $(patsubst %.c,$(BUILD)/$(1)/%.o,$(filter-out %/main.c,$(call sources,userspace/$(2))))
.SECONDEXPANSION:
$(LIBRARY): $(BUILD)/obj/userspace/%.a: $$(call members,obj,$$*)
	$(archive)
$(UNIT_LIBRARY): $(BUILD)/asan/userspace/%.a: $$(call members,asan,$$*)
	$(archive)
$(BUILD)/lib/libtieremu.a: $(call pic,$(call sources,userspace/lib))
	$(archive)

$(BUILD)/lib/libtieremu.so.1: $(call pic,$(call sources,userspace/lib))
	$(call link,-shared -Xlinker -soname=$(@F))
$(BUILD)/lib/libtieremu.so: $(BUILD)/lib/libtieremu.so.1
	ln -sf $(<F) $@
$(BUILD)/lib/tieremu/libtieremu-preload.so: \
		$(call pic,$(filter-out %/api.c,$(call sources,userspace/lib userspace/preload)))
	$(call link,-shared)
$(BUILD)/lib/tieremu/spank_tieremu.so: \
		$(call pic,$(addprefix userspace/,slurm/spank.c base/error.c base/units.c))
	$(call link,-shared -Xlinker --version-script=userspace/slurm/exports.map)
$(BUILD)/include/tieremu.h: userspace/lib/tieremu.h
	install -D -m 644 $< $@

$(BUILD)/bin/tieremu: $(call objects,userspace/cli) $(LIBRARY)
	$(call link)
$(BUILD)/bin/lbench: $(call objects,userspace/lbench) $(LIBRARY)
	$(call link)
$(BUILD)/bin/tieremu-%: $(BUILD)/obj/userspace/workloads/%.o $(LIBRARY)
	$(call link)
$(BUILD)/tests/bin/%: $(BUILD)/obj/tests/tools/%.o $(LIBRARY)
	$(call link)
$(BUILD)/tests/bin/containers: tests/objects/containers.cpp
	@mkdir -p $(@D)
	$(CXX) -O2 -g -Wall -Wextra -Werror -o $@ $<
$(BUILD)/tests/java/Tables.class: tests/objects/Tables.java
	javac --release 17 -Xlint:all -Werror -d $(@D) $<
$(MPI_TOOLS): $(BUILD)/tests/bin/ranks.%: tests/mpi/ranks.c
	@mkdir -p $(@D)
	mpicc.$* $(BASE_FLAGS) $(CFLAGS) -o $@ $<
$(BUILD)/tests/unit/%: $(BUILD)/asan/tests/unit/%.o $(UNIT_LIBRARY)
	$(call link,$(SANITIZE))

# Where the command looks for the analysis package.
$(BUILD)/lib/tieremu/python:
	@mkdir -p $(@D)
	ln -sfnr userspace/analysis $@

# And for its tier and CPU files.
$(BUILD)/share/tieremu:
	@mkdir -p $(@D)
	ln -sfnr configs $@

include packaging/install.mk packaging/packages.mk
include userspace/fam/rules.mk userspace/rmap/rules.mk tests/fuzz/rules.mk tests/server/rules.mk
-include $(wildcard userspace/*/flags.mk)
-include $(wildcard $(BUILD)/*/userspace/*/*.d $(BUILD)/*/userspace/*/*/*.d $(BUILD)/*/userspace/*/*/*/*.d \
	$(BUILD)/*/tests/*/*.d)
