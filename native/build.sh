#!/bin/sh
# Builds the shim for this machine into the folder where JNA looks for it: build.sh CLASSES_DIR
set -eu

source_dir=$(dirname "$0")
case "$(uname -s)-$(uname -m)" in
  Linux-x86_64) library=linux-x86-64/libboltmem.so ;;
  Linux-aarch64) library=linux-aarch64/libboltmem.so ;;
  Darwin-arm64) library=darwin-aarch64/libboltmem.dylib ;;
  Darwin-x86_64) library=darwin-x86-64/libboltmem.dylib ;;
  *) echo "boltmem builds on 64-bit Linux and macOS, not on $(uname -sm)" >&2; exit 1 ;;
esac

output=$1/$library
mkdir -p "$(dirname "$output")"
"${CC:-cc}" -std=c11 -O2 -Wall -Wextra -Werror -shared -fPIC -fvisibility=hidden \
  -o "$output" "$source_dir"/*.c -ldl
