# SPDX-License-Identifier: MIT
# rMap. libfabric is loaded at run time, so only its headers are needed here.

LDLIBS += -lsodium

RMAP_COMMON := $(addprefix userspace/base/,error.c files.c idset.c options.c units.c)
RMAP_LIBRARY := $(RMAP_COMMON) $(call sources,userspace/rmap/wire userspace/rmap/client/*)
# The part of the client that does not stand in front of libc.
RMAP_PLAIN := $(addprefix userspace/rmap/client/,kernel/pages.c \
	$(addprefix core/,layout.c lost.c queue.c servers.c settings.c slab.c))
# Its threads run until the process ends, so it is never unloaded.
rmap_shared = -shared -Xlinker --version-script=userspace/rmap/exports.map -Xlinker -z -Xlinker nodelete

$(BUILD)/lib/librmap.so.1: $(call pic,$(RMAP_LIBRARY))
	$(call link,$(rmap_shared) -Xlinker -soname=$(@F))
$(BUILD)/lib/librmap.so: $(BUILD)/lib/librmap.so.1
	ln -sf $(<F) $@
$(BUILD)/lib/tieremu/librmap-preload.so: $(call pic,$(RMAP_LIBRARY) $(call sources,userspace/rmap/preload))
	$(call link,$(rmap_shared))
$(BUILD)/include/rmap.h: userspace/rmap/client/core/rmap.h
	install -D -m 644 $< $@

$(BUILD)/bin/rmap-server: $(BUILD)/obj/userspace/rmap/server/main.o $(LIBRARY)
	$(call link)
$(BUILD)/bin/rmap-run: $(call objects,userspace/rmap/run) $(RMAP_PLAIN:%.c=$(BUILD)/obj/%.o) $(LIBRARY)
	$(call link)
$(filter $(BUILD)/tests/unit/test_rmap%,$(UNIT_TESTS)): $(RMAP_PLAIN:%.c=$(BUILD)/asan/%.o)

# Or GCC turns the malloc() and memset() within these into calls of themselves.
$(BUILD)/pic/userspace/rmap/preload/%.o $(addprefix $(BUILD)/pic/userspace/rmap/client/calls/,streams.o printing.o): \
	 BASE_FLAGS += -fno-builtin

$(BUILD)/tests/bin/rmap-%: $(BUILD)/obj/tests/rmap/%.o $(BUILD)/lib/librmap.so $(LIBRARY)
	$(call link,-Xlinker -rpath='$$ORIGIN/../../lib')
$(BUILD)/tests/bin/rmap-rogue: $(RMAP_PLAIN:%.c=$(BUILD)/obj/%.o)
test-programs: $(addprefix $(BUILD)/tests/bin/window.,mpich openmpi)
$(BUILD)/tests/bin/window.%: tests/mpi/window.c
	@mkdir -p $(@D)
	mpicc.$* $(BASE_FLAGS) $(CFLAGS) -o $@ $<
$(addprefix $(BUILD)/obj/tests/tools/,allocates.o awkward.o): BASE_FLAGS += -fno-builtin
