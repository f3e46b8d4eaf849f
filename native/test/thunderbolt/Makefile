# make OUT=/absolute/folder [SANITIZE=1] lib|test
ifeq ($(filter /%,$(OUT)),)
$(error set OUT to an absolute folder for what is built)
endif

FLAGS := -std=c11 -O2 -Wall -Wextra -Werror
ifeq ($(SANITIZE),1)
FLAGS += -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif

.PHONY: lib test always
lib: $(OUT)/librdma.so

test: $(OUT)/librdma.so $(OUT)/thunderbolt-test
	$(OUT)/thunderbolt-test $(OUT) $(ONLY)

$(OUT)/librdma.so: $(wildcard src/*) $(OUT)/thunderbolt-flags
	$(CC) $(FLAGS) -shared -fPIC src/*.c -lpthread -ldl -o $@

$(OUT)/thunderbolt-test: $(wildcard test/* src/*.h) $(OUT)/thunderbolt-flags
	$(CC) $(FLAGS) test/*.c -lpthread -ldl -o $@

# Rewritten only when the flags change, so that switching SANITIZE rebuilds.
$(OUT)/thunderbolt-flags: always
	@mkdir -p $(OUT)
	@echo '$(CC) $(FLAGS)' | cmp -s - $@ || echo '$(CC) $(FLAGS)' > $@
