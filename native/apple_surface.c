/* IOSurfaces over our own pages. None is global, which would let any process on the machine read it. */
#include "shim.h"
#include "apple.h"

#include <inttypes.h>
#include <stdlib.h>

typedef const void *CFTypeRef;

enum { NUMBER_SINT64 = 4, ENCODING_UTF8 = 0x08000100, MOST_PROPERTIES = 6 };

struct surfaces {
    void *(*push_pool)(void);
    void (*pop_pool)(void *);

    CFTypeRef (*new_string)(CFTypeRef allocator, const char *text, uint32_t encoding);
    CFTypeRef (*new_number)(CFTypeRef allocator, long type, const void *value);
    CFTypeRef (*new_dictionary)(CFTypeRef allocator, const CFTypeRef *keys, const CFTypeRef *values, long count,
                                const void *key_callbacks, const void *value_callbacks);
    void (*release)(CFTypeRef);
    const void *key_callbacks, *value_callbacks;

    CFTypeRef (*create)(CFTypeRef properties);
    uint32_t (*id_of)(CFTypeRef);
    size_t (*size_of)(CFTypeRef);
    void *(*base_of)(CFTypeRef);
    int (*lock)(CFTypeRef, uint32_t options, uint32_t *seed);
    int (*unlock)(CFTypeRef, uint32_t options, uint32_t *seed);
    const CFTypeRef *size_key, *width_key, *height_key, *row_key, *element_key;
};

struct properties {
    CFTypeRef keys[MOST_PROPERTIES], values[MOST_PROPERTIES];
    long count;
    bool incomplete;
};

static bool load_surfaces(struct surfaces *api, const char *root, char *why) {
    void *objc = bm_apple_load(root, "/usr/lib/libobjc.A.dylib", why);
    void *core = objc == NULL ? NULL : bm_apple_load(root, BM_FRAMEWORK("CoreFoundation"), why);
    void *framework = core == NULL ? NULL : bm_apple_load(root, BM_FRAMEWORK("IOSurface"), why);
    return framework != NULL && bm_apple_find(objc, "objc_autoreleasePoolPush", &api->push_pool, why) &&
           bm_apple_find(objc, "objc_autoreleasePoolPop", &api->pop_pool, why) &&
           bm_apple_find(core, "CFStringCreateWithCString", &api->new_string, why) &&
           bm_apple_find(core, "CFNumberCreate", &api->new_number, why) &&
           bm_apple_find(core, "CFDictionaryCreate", &api->new_dictionary, why) &&
           bm_apple_find(core, "CFRelease", &api->release, why) &&
           bm_apple_find(core, "kCFTypeDictionaryKeyCallBacks", &api->key_callbacks, why) &&
           bm_apple_find(core, "kCFTypeDictionaryValueCallBacks", &api->value_callbacks, why) &&
           bm_apple_find(framework, "IOSurfaceCreate", &api->create, why) &&
           bm_apple_find(framework, "IOSurfaceGetID", &api->id_of, why) &&
           bm_apple_find(framework, "IOSurfaceGetAllocSize", &api->size_of, why) &&
           bm_apple_find(framework, "IOSurfaceGetBaseAddress", &api->base_of, why) &&
           bm_apple_find(framework, "IOSurfaceLock", &api->lock, why) &&
           bm_apple_find(framework, "IOSurfaceUnlock", &api->unlock, why) &&
           bm_apple_find(framework, "kIOSurfaceAllocSize", &api->size_key, why) &&
           bm_apple_find(framework, "kIOSurfaceWidth", &api->width_key, why) &&
           bm_apple_find(framework, "kIOSurfaceHeight", &api->height_key, why) &&
           bm_apple_find(framework, "kIOSurfaceBytesPerRow", &api->row_key, why) &&
           bm_apple_find(framework, "kIOSurfaceBytesPerElement", &api->element_key, why);
}

BM_EXPORT int64_t bm_surfaces_open(const char *root, char *why) {
    struct surfaces *api = calloc(1, sizeof *api);
    if (api == NULL) return bm_apple_refuse(why, "out of memory");
    if (load_surfaces(api, root, why)) return bm_address(api);
    free(api);
    return 0;
}

BM_EXPORT void bm_surfaces_close(int64_t handle) { free(bm_pointer(handle)); }

/* Unlike a message to nil, CFRelease(NULL) crashes. */
static void release_if_any(const struct surfaces *api, CFTypeRef object) {
    if (object != NULL) api->release(object);
}

static void put(const struct surfaces *api, struct properties *properties, CFTypeRef key, int64_t value) {
    CFTypeRef number = api->new_number(NULL, NUMBER_SINT64, &value);
    properties->incomplete |= key == NULL || number == NULL;
    properties->keys[properties->count] = key;
    properties->values[properties->count++] = number;
}

static CFTypeRef create(const struct surfaces *api, int64_t address, int64_t size, bool as_one_row) {
    /* This key is private, so no constant is exported for it. */
    CFTypeRef address_key = api->new_string(NULL, "IOSurfaceAddress", ENCODING_UTF8);
    struct properties properties = {.count = 0};
    put(api, &properties, *api->size_key, size);
    if (address != 0) put(api, &properties, address_key, address);
    if (as_one_row) {
        put(api, &properties, *api->width_key, size);
        put(api, &properties, *api->row_key, size);
        put(api, &properties, *api->height_key, 1);
        put(api, &properties, *api->element_key, 1);
    }
    CFTypeRef dictionary = properties.incomplete
                               ? NULL
                               : api->new_dictionary(NULL, properties.keys, properties.values, properties.count,
                                                     api->key_callbacks, api->value_callbacks);
    CFTypeRef surface = dictionary == NULL ? NULL : api->create(dictionary);
    release_if_any(api, dictionary);
    for (long i = 0; i < properties.count; i++) release_if_any(api, properties.values[i]);
    release_if_any(api, address_key);
    return surface;
}

/* Wraps the pages at `address`, or with 0 lets IOSurface allocate. Writes the surface's id. */
BM_EXPORT int64_t bm_surface_create(int64_t handle, int64_t address, int64_t size, int64_t *id, char *why) {
    struct surfaces *api = bm_pointer(handle);
    if (!bm_apple_whole_pages(address, size, why)) return 0;
    void *pool = api->push_pool();
    /* Both forms are in use on Macs. The bare one comes first, as a row has a size limit of its own. */
    CFTypeRef surface = create(api, address, size, false);
    if (surface == NULL) surface = create(api, address, size, true);
    if (surface == NULL) {
        bm_apple_refuse(why, "IOSurfaceCreate gave no surface for %" PRId64 " bytes", size);
    } else if (api->size_of(surface) < (size_t)size) {
        bm_apple_refuse(why, "IOSurfaceCreate gave a short surface: %zu of %" PRId64 " bytes", api->size_of(surface),
                        size);
        release_if_any(api, surface);
        surface = NULL;
    } else {
        *id = api->id_of(surface);
    }
    api->pop_pool(pool);
    return bm_address(surface);
}

/* Returns the base address, which may differ from the one that was wrapped. */
BM_EXPORT int64_t bm_surface_lock(int64_t handle, int64_t surface, char *why) {
    struct surfaces *api = bm_pointer(handle);
    int status = api->lock(bm_pointer(surface), 0, NULL);
    if (status != 0) return bm_apple_refuse(why, "IOSurfaceLock answered 0x%x", (unsigned)status);
    void *base = api->base_of(bm_pointer(surface));
    if (base != NULL) return bm_address(base);
    api->unlock(bm_pointer(surface), 0, NULL);
    return bm_apple_refuse(why, "the surface has no base address");
}

BM_EXPORT void bm_surface_unlock(int64_t handle, int64_t surface) {
    ((struct surfaces *)bm_pointer(handle))->unlock(bm_pointer(surface), 0, NULL);
}

BM_EXPORT void bm_surface_release(int64_t handle, int64_t surface) {
    struct surfaces *api = bm_pointer(handle);
    void *pool = api->push_pool();
    release_if_any(api, bm_pointer(surface));
    api->pop_pool(pool);
}
