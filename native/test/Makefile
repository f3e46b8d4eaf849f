# make OUT=/absolute/folder [SANITIZE=1] [ONLY=word] libs|test|abi|cross
#   libs  the Thunderbolt simulator and the doubles of Apple's frameworks, for the Java and Python tests
#   test  every C test; SANITIZE=1 adds ASan and UBSan, and builds under OUT/sanitized
#   cross builds every C test for macOS, and OUT/crc32c-arm64 for qemu-aarch64, with zig
#   abi   compares the shim's verbs structs with infiniband/verbs.h (Debian: libibverbs-dev)
ifeq ($(filter /%,$(OUT)),)
$(error set OUT to an absolute folder for what is built)
endif

FLAGS := -std=c11 -O2 -Wall -Wextra -Werror
BUILD := $(OUT)
ifeq ($(SANITIZE),1)
# A JVM cannot load sanitized libraries, so they must not replace the plain ones.
BUILD := $(OUT)/sanitized
FLAGS += -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# Clang would report each call of objc_msgSend through a method's prototype, which is how it must be called.
FLAGS += $(shell $(CC) -Werror -fno-sanitize=function -E -x c /dev/null >/dev/null 2>&1 && echo -fno-sanitize=function)
endif

APPLE := $(BUILD)/apple
FRAMEWORKS := $(APPLE)/System/Library/Frameworks
OBJC := $(APPLE)/usr/lib/libobjc.A.dylib
GRAPHICS := $(FRAMEWORKS)/CoreGraphics.framework/CoreGraphics
FOUNDATION := $(FRAMEWORKS)/CoreFoundation.framework/CoreFoundation
METAL := $(FRAMEWORKS)/Metal.framework/Metal
SURFACE := $(FRAMEWORKS)/IOSurface.framework/IOSurface
DOUBLES := $(OBJC) $(GRAPHICS) $(FOUNDATION) $(METAL) $(SURFACE)

.PHONY: libs test abi cross
libs: $(DOUBLES)
	$(MAKE) -C thunderbolt OUT=$(BUILD)/thunderbolt lib

test: libs $(BUILD)/shim-test
	$(BUILD)/shim-test $(BUILD)/thunderbolt $(ONLY)
ifeq ($(ONLY),)
	$(MAKE) -C thunderbolt OUT=$(BUILD)/thunderbolt test
endif

abi:
	$(CC) $(FLAGS) -fsyntax-only abi/apple_sizes.c abi/rdma_core.c

cross:
	$(MAKE) OUT=$(OUT)/macos CC='zig cc -target aarch64-macos.13.0' libs $(OUT)/macos/shim-test
	$(MAKE) -C thunderbolt OUT=$(OUT)/macos/thunderbolt CC='zig cc -target aarch64-macos.13.0' \
		$(OUT)/macos/thunderbolt/thunderbolt-test
	zig cc -target aarch64-linux-musl $(FLAGS) crc32c_table.c -o $(OUT)/crc32c-arm64

$(OBJC): apple/objc.c
$(GRAPHICS): apple/framework.c apple/core_graphics.c
$(FOUNDATION): apple/framework.c apple/core_foundation.c
$(METAL): apple/framework.c apple/pages.c apple/metal.c
$(SURFACE): apple/framework.c apple/pages.c apple/io_surface.c
$(DOUBLES): apple/root.c $(wildcard apple/*.h) Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -shared -fPIC -fvisibility=hidden $(filter %.c,$^) -ldl -o $@

# The tests include the shim's sources, and run under the simulator's harness: a process and a folder for each.
$(BUILD)/shim-test: $(wildcard shim/* ../*.[ch] thunderbolt/test/harness.* abi/apple_sizes.c) Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -DAPPLE_DOUBLES='"$(APPLE)"' shim/*.c abi/apple_sizes.c thunderbolt/test/harness.c -ldl -o $@
