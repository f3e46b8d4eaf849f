// The Metal double: devices, buffers, and a GPU that can copy.
#include "pages.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#define METHOD(name, type)                                                                    \
    static uintptr_t name##_body(type *self, const uintptr_t *arguments);                     \
    static uintptr_t name(struct object *self, const uintptr_t *arguments) {                  \
        return name##_body((type *)self, arguments);                                          \
    }                                                                                         \
    static uintptr_t name##_body(__attribute__((unused)) type *self,                          \
                                 __attribute__((unused)) const uintptr_t *arguments)

enum { NOT_ENQUEUED = 0, COMMITTED = 2, SCHEDULED = 3, COMPLETED = 4, FAILED = 5 };

struct text {
    struct object object;
    const char *utf8;
};

struct buffer {
    struct object object;
    struct pages pages;
};

struct commands {
    struct object object;
    uintptr_t status;
    bool encoding;
    char *from, *to;
    size_t size;
};

struct encoder {
    struct object object;
    struct commands *commands;
};

struct device {
    struct object object;
    bool unified;
};

struct array {
    struct object object;
    size_t count;
    struct device *devices[2];
};

METHOD(utf8_string, struct text) { return (uintptr_t)self->utf8; }

static const struct class TEXT = {"NSString", NULL, {{"UTF8String", utf8_string}}};

static uintptr_t autoreleased_text(const char *utf8) {
    struct text *text = runtime->create(&TEXT, sizeof *text);
    text->utf8 = utf8;
    return (uintptr_t)runtime->autorelease(text);
}

METHOD(describe_error, struct object) { return autoreleased_text("the double's GPU faulted"); }

static const struct class ERROR = {"NSError", NULL, {{"localizedDescription", describe_error}}};

METHOD(buffer_length, struct buffer) { return self->pages.size; }

METHOD(buffer_contents, struct buffer) { return (uintptr_t)self->pages.base; }

static void free_buffer(struct object *buffer) { close_pages(&((struct buffer *)buffer)->pages); }

static const struct class BUFFER = {
    "MTLBuffer", free_buffer, {{"length", buffer_length}, {"contents", buffer_contents}}};

static char *bytes_in(uintptr_t object, size_t offset, size_t size) {
    const struct buffer *buffer = (const struct buffer *)object;
    if (!runtime->is_a(buffer, "MTLBuffer")) return NULL;
    if (offset > buffer->pages.size || size > buffer->pages.size - offset || (offset | size) % 4 != 0) {
        runtime->violation("blit_range", "%zu bytes at %zu, in a buffer of %zu", size, offset, buffer->pages.size);
        return NULL;
    }
    return buffer->pages.base + offset;
}

METHOD(encode_copy, struct encoder) {
    self->commands->from = bytes_in(arguments[0], arguments[1], arguments[4]);
    self->commands->to = bytes_in(arguments[2], arguments[3], arguments[4]);
    self->commands->size = arguments[4];
    return 0;
}

METHOD(end_encoding, struct encoder) { return self->commands->encoding = false; }

static const struct class ENCODER = {
    "MTLBlitCommandEncoder",
    NULL,
    {{"copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", encode_copy}, {"endEncoding", end_encoding}}};

METHOD(blit_encoder, struct commands) {
    struct encoder *encoder = runtime->create(&ENCODER, sizeof *encoder);
    encoder->commands = self;
    self->encoding = true;
    return (uintptr_t)runtime->autorelease(encoder);
}

METHOD(commit, struct commands) {
    if (self->encoding) runtime->violation("commit_while_encoding", "endEncoding must come first");
    self->status = COMMITTED;
    return 0;
}

// The copy happens only at the second look, so that a caller who does not wait sees old bytes.
METHOD(commands_status, struct commands) {
    if (self->status == COMMITTED) return self->status = SCHEDULED;
    if (self->status != SCHEDULED || runtime->scenario("blit_stalls")) return self->status;
    if (runtime->scenario("blit_fails") || !self->from || !self->to) return self->status = FAILED;
    if (!runtime->scenario("blit_copies_nothing")) memmove(self->to, self->from, self->size);
    runtime->event("blit size=%zu", self->size);
    return self->status = COMPLETED;
}

METHOD(commands_error, struct commands) {
    return self->status == FAILED ? (uintptr_t)runtime->autorelease(runtime->create(&ERROR, sizeof(struct object))) : 0;
}

static const struct class COMMANDS = {
    "MTLCommandBuffer",
    NULL,
    {{"blitCommandEncoder", blit_encoder}, {"commit", commit}, {"status", commands_status}, {"error", commands_error}}};

METHOD(command_buffer, struct object) {
    return (uintptr_t)runtime->autorelease(runtime->create(&COMMANDS, sizeof(struct commands)));
}

static const struct class QUEUE = {"MTLCommandQueue", NULL, {{"commandBuffer", command_buffer}}};

METHOD(new_queue, struct device) {
    return runtime->scenario("nil_queue") ? 0 : (uintptr_t)runtime->create(&QUEUE, sizeof(struct object));
}

METHOD(device_name, struct device) { return autoreleased_text(self->unified ? "Double GPU" : "Discrete double"); }

// A BOOL is one byte, and the rest of its register is undefined.
METHOD(has_unified_memory, struct device) {
#ifdef __APPLE__
    return self->unified; // Apple's compilers do extend it
#else
    return 0x5500u | self->unified;
#endif
}

METHOD(longest_buffer, struct device) { return runtime->scenario_number("max_buffer", UINT64_C(16) << 30); }

static uintptr_t new_buffer(char *wrapped, size_t size, uintptr_t options) {
    if (options != 0) runtime->violation("argument", "options %zu, where shared storage is 0", (size_t)options);
    if (size > longest_buffer(NULL, NULL)) runtime->violation("max_buffer_length", "%zu bytes", size);
    if (runtime->scenario("buffer_crashes")) raise(SIGKILL);
    while (runtime->scenario("buffer_hangs")) pause();
    struct pages pages = {0};
    enum backing backing = runtime->scenario("copied_buffer") ? OWN_PAGES : SAME_ADDRESS;
    if (runtime->scenario("nil_buffer")) return 0;
    if (!runtime->scenario("empty_buffer") && !open_pages(&pages, wrapped, size, backing)) return 0;
    struct buffer *buffer = runtime->create(&BUFFER, sizeof *buffer);
    buffer->pages = pages;
    runtime->event("buffer wrapped=%d size=%zu", wrapped != NULL, size);
    return (uintptr_t)buffer;
}

METHOD(allocate, struct device) { return new_buffer(NULL, arguments[0], arguments[1]); }

METHOD(wrap, struct device) {
    if (!arguments[0] || arguments[3]) runtime->violation("argument", "no pages, or a deallocator");
    return new_buffer((char *)arguments[0], arguments[1], arguments[2]);
}

static const struct class DEVICE = {"MTLDevice",
                                    NULL,
                                    {{"name", device_name},
                                     {"hasUnifiedMemory", has_unified_memory},
                                     {"maxBufferLength", longest_buffer},
                                     {"newCommandQueue", new_queue},
                                     {"newBufferWithLength:options:", allocate},
                                     {"newBufferWithBytesNoCopy:length:options:deallocator:", wrap}}};

static struct device *new_device(bool unified) {
    struct device *device = runtime->create(&DEVICE, sizeof *device);
    device->unified = unified;
    return device;
}

METHOD(array_count, struct array) { return self->count; }

METHOD(array_element, struct array) {
    if (arguments[0] < self->count) return (uintptr_t)self->devices[arguments[0]];
    runtime->violation("index", "%zu in an array of %zu", (size_t)arguments[0], self->count);
    return 0;
}

static void free_array(struct object *object) {
    struct array *array = (struct array *)object;
    for (size_t i = 0; i < array->count; i++) runtime->release(array->devices[i]);
}

static const struct class ARRAY = {"NSArray", free_array, {{"count", array_count}, {"objectAtIndex:", array_element}}};

EXPORT void *MTLCopyAllDevices(void) {
    struct array *array = runtime->create(&ARRAY, sizeof *array);
    if (runtime->scenario("discrete_first")) array->devices[array->count++] = new_device(false);
    if (!runtime->scenario("empty_device_list")) array->devices[array->count++] = new_device(true);
    return array;
}

EXPORT void *MTLCreateSystemDefaultDevice(void) {
    return runtime->core_graphics_loaded && !runtime->scenario("nil_default") ? new_device(true) : NULL;
}
