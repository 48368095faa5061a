# SPDX-License-Identifier: MIT
# `make fuzz`: the C parsers under libFuzzer, one fuzzer after another.

FUZZERS ?= $(call programs,tests/fuzz,)
FUZZ_SECONDS ?= 600
FUZZ_LIBRARY := $(LIBRARY:$(BUILD)/obj/%=$(BUILD)/fuzz/%)
FUZZ_PROGRAMS := $(addprefix $(BUILD)/fuzz/bin/,$(FUZZERS))

.PHONY: fuzz
fuzz:
	scripts/deps fuzz
	$(MAKE) -j$$(nproc) $(FUZZ_PROGRAMS)
	tests/fuzz/run $(FUZZ_SECONDS) $(FUZZERS)

$(BUILD)/fuzz/%: override CC := clang
$(BUILD)/fuzz/%.o: %.c
	$(call compile,$(SANITIZE) -fsanitize=fuzzer-no-link)
$(FUZZ_LIBRARY): $(BUILD)/fuzz/userspace/%.a: $$(call members,fuzz,$$*)
	$(archive)
$(BUILD)/fuzz/bin/%: $(BUILD)/fuzz/tests/fuzz/%.o $(FUZZ_LIBRARY)
	$(call link,$(SANITIZE) -fsanitize=fuzzer $(FUZZ_WRAP))
# The recorder's samples come from the fuzzer's ring, and not from the kernel's.
$(BUILD)/fuzz/bin/records: FUZZ_WRAP := -Wl,--wrap=sampler_read
