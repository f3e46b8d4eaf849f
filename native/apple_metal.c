/* Metal buffers over our own pages, through the Objective-C runtime. */
#include "shim.h"
#include "apple.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef void *id;
typedef const void *SEL;
typedef unsigned long NSUInteger;

enum { STORAGE_MODE_SHARED = 0 };
enum { COMMANDS_COMPLETED = 4, COMMANDS_FAILED = 5 };

struct metal {
    void (*send)(void);
    SEL (*selector)(const char *);
    void *(*push_pool)(void);
    void (*pop_pool)(void *);
    id (*copy_all_devices)(void);
    id (*create_default_device)(void);
    id device;
    NSUInteger longest_buffer;
    char name[128];
};

/* On arm64 objc_msgSend must be called through the method's exact prototype, never a variadic one. */
#define METHOD(metal, result, ...) ((result (*)(id, SEL, __VA_ARGS__))(metal)->send)
#define ASK(metal, result, object, name) ((result (*)(id, SEL))(metal)->send)(object, (metal)->selector(name))

static void release(const struct metal *metal, id object) { ASK(metal, void, object, "release"); }

static const char *text_of(const struct metal *metal, id string, const char *otherwise) {
    const char *text = ASK(metal, const char *, string, "UTF8String");
    return text != NULL ? text : otherwise;
}

static bool load(struct metal *metal, const char *root, char *why) {
    void *objc = bm_apple_load(root, "/usr/lib/libobjc.A.dylib", why);
    /* Without CoreGraphics in the process, a command-line program gets no default device. */
    if (objc == NULL || bm_apple_load(root, BM_FRAMEWORK("CoreGraphics"), why) == NULL) return false;
    void *framework = bm_apple_load(root, BM_FRAMEWORK("Metal"), why);
    return framework != NULL && bm_apple_find(objc, "objc_msgSend", &metal->send, why) &&
           bm_apple_find(objc, "sel_registerName", &metal->selector, why) &&
           bm_apple_find(objc, "objc_autoreleasePoolPush", &metal->push_pool, why) &&
           bm_apple_find(objc, "objc_autoreleasePoolPop", &metal->pop_pool, why) &&
           bm_apple_find(framework, "MTLCopyAllDevices", &metal->copy_all_devices, why) &&
           bm_apple_find(framework, "MTLCreateSystemDefaultDevice", &metal->create_default_device, why);
}

/* Returns an owned device, or nil. The list comes first because the default is often nil in a daemon or over SSH. */
static id choose_device(const struct metal *metal) {
    id devices = metal->copy_all_devices(), chosen = NULL;
    NSUInteger count = ASK(metal, NSUInteger, devices, "count");
    for (NSUInteger i = 0; i < count; i++) {
        id device = METHOD(metal, id, NSUInteger)(devices, metal->selector("objectAtIndex:"), i);
        bool unified = ASK(metal, signed char, device, "hasUnifiedMemory");
        if (chosen == NULL || unified) chosen = device;
        if (unified) break;
    }
    chosen = ASK(metal, id, chosen, "retain");
    release(metal, devices);
    return chosen != NULL ? chosen : metal->create_default_device();
}

BM_EXPORT int64_t bm_metal_open(const char *root, char *why) {
    struct metal *metal = calloc(1, sizeof *metal);
    if (metal == NULL) return bm_apple_refuse(why, "out of memory");
    if (load(metal, root, why)) {
        void *pool = metal->push_pool();
        metal->device = choose_device(metal);
        metal->longest_buffer = ASK(metal, NSUInteger, metal->device, "maxBufferLength");
        snprintf(metal->name, sizeof metal->name, "%s", text_of(metal, ASK(metal, id, metal->device, "name"), "GPU"));
        metal->pop_pool(pool);
        if (metal->device != NULL) return bm_address(metal);
        bm_apple_refuse(why, "MTLCopyAllDevices and MTLCreateSystemDefaultDevice gave no device");
    }
    free(metal);
    return 0;
}

BM_EXPORT const char *bm_metal_name(int64_t handle) { return ((struct metal *)bm_pointer(handle))->name; }

BM_EXPORT int64_t bm_metal_longest_buffer(int64_t handle) {
    return (int64_t)((struct metal *)bm_pointer(handle))->longest_buffer;
}

BM_EXPORT void bm_metal_release(int64_t handle, int64_t buffer) {
    struct metal *metal = bm_pointer(handle);
    void *pool = metal->push_pool();
    release(metal, bm_pointer(buffer));
    metal->pop_pool(pool);
}

BM_EXPORT void bm_metal_close(int64_t handle) {
    struct metal *metal = bm_pointer(handle);
    bm_metal_release(handle, bm_address(metal->device));
    free(metal);
}

static id new_buffer(const struct metal *metal, void *pages, NSUInteger size) {
    if (pages == NULL) {
        SEL allocate = metal->selector("newBufferWithLength:options:");
        return METHOD(metal, id, NSUInteger, NSUInteger)(metal->device, allocate, size, STORAGE_MODE_SHARED);
    }
    SEL wrap = metal->selector("newBufferWithBytesNoCopy:length:options:deallocator:");
    return METHOD(metal, id, void *, NSUInteger, NSUInteger, id)(metal->device, wrap, pages, size, STORAGE_MODE_SHARED,
                                                                 NULL);
}

/* Wraps the pages at `address`, or with 0 lets Metal allocate. Writes the address of the buffer's contents. */
BM_EXPORT int64_t bm_metal_buffer(int64_t handle, int64_t address, int64_t size, int64_t *contents, char *why) {
    struct metal *metal = bm_pointer(handle);
    if (!bm_apple_whole_pages(address, size, why)) return 0;
    if ((NSUInteger)size > metal->longest_buffer) {
        return bm_apple_refuse(why, "%" PRId64 " bytes are more than the device's maxBufferLength of %lu", size,
                               metal->longest_buffer);
    }
    void *pool = metal->push_pool();
    id buffer = new_buffer(metal, bm_pointer(address), (NSUInteger)size);
    NSUInteger length = ASK(metal, NSUInteger, buffer, "length");
    *contents = bm_address(ASK(metal, void *, buffer, "contents"));
    if (buffer == NULL) {
        bm_apple_refuse(why, "Metal gave no buffer for %" PRId64 " bytes", size);
    } else if (length < (NSUInteger)size || *contents == 0) {
        bm_apple_refuse(why, "Metal gave an empty or short buffer: %lu of %" PRId64 " bytes", length, size);
        release(metal, buffer);
        buffer = NULL;
    }
    metal->pop_pool(pool);
    return bm_address(buffer);
}

/* Polls, since waitUntilCompleted has no deadline. */
static bool await_commands(const struct metal *metal, id commands, int timeout_ms, char *why) {
    for (int waited_ms = 0;; waited_ms++) {
        NSUInteger status = ASK(metal, NSUInteger, commands, "status");
        if (status == COMMANDS_COMPLETED) return true;
        if (status == COMMANDS_FAILED) {
            id description = ASK(metal, id, ASK(metal, id, commands, "error"), "localizedDescription");
            return bm_apple_refuse(why, "the GPU's copy failed: %s", text_of(metal, description, "no reason given"));
        }
        if (waited_ms >= timeout_ms) return bm_apple_refuse(why, "the GPU's copy took over %d ms", timeout_ms);
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
}

/* Has the GPU copy between two buffers, or within one. Offsets and size are multiples of 4. */
BM_EXPORT int bm_metal_blit(int64_t handle, int64_t from, int64_t from_offset, int64_t to, int64_t to_offset,
                            int64_t size, int timeout_ms, char *why) {
    struct metal *metal = bm_pointer(handle);
    void *pool = metal->push_pool();
    id queue = ASK(metal, id, metal->device, "newCommandQueue");
    id commands = ASK(metal, id, queue, "commandBuffer");
    id encoder = ASK(metal, id, commands, "blitCommandEncoder");
    bool copied = false;
    if (encoder == NULL) {
        bm_apple_refuse(why, "Metal gave no command queue, command buffer or blit encoder");
    } else {
        METHOD(metal, void, id, NSUInteger, id, NSUInteger, NSUInteger)(
            encoder, metal->selector("copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:"), bm_pointer(from),
            (NSUInteger)from_offset, bm_pointer(to), (NSUInteger)to_offset, (NSUInteger)size);
        ASK(metal, void, encoder, "endEncoding");
        ASK(metal, void, commands, "commit");
        copied = await_commands(metal, commands, timeout_ms, why);
    }
    release(metal, queue);
    metal->pop_pool(pool);
    return copied;
}
