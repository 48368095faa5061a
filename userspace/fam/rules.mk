# SPDX-License-Identifier: MIT
# The Valgrind tool of 'tieremu fam -- CMD'. It is built where Valgrind's libraries are.

valgrind = $(shell pkg-config $(1) valgrind 2>/dev/null)
VALGRIND_LIBS := $(call valgrind,--variable=libdir)/valgrind
TRACER := $(if $(wildcard $(VALGRIND_LIBS)/libcoregrind-amd64-linux.a), \
	$(BUILD)/lib/tieremu/tracer-amd64-linux)

userspace: $(TRACER)

# It has no C library, and lies at a fixed address, so a distribution's own flags do not suit it.
$(BUILD)/lib/tieremu/tracer-amd64-linux: userspace/fam/tracer/main.c userspace/fam/record.h
	@mkdir -p $(@D)
	$(CC) $(filter-out -pthread,$(BASE_FLAGS)) -O2 -g $(filter -ffile-prefix-map=%,$(CFLAGS)) \
		-isystem $(call valgrind,--variable=includedir) \
		-fno-stack-protector -fno-builtin -fno-pie \
		-fno-strict-aliasing -static -no-pie -nostdlib -u _start \
		-Wl,-Ttext-segment=$(call valgrind,--variable=valt_load_address) -o $@ $< \
		$(call valgrind,--libs) $(wildcard $(VALGRIND_LIBS)/libgcc-sup-amd64-linux.a)
