// The shim's Metal and IOSurface code, against the doubles. The harness fails a test that leaves a violation.
#include "../thunderbolt/test/harness.h"

#include "../../apple_load.c"
#include "../../apple_metal.c"
#include "../../apple_surface.c"

#include <sys/mman.h>

enum { SIZE = 4 * BM_APPLE_PAGE_BYTES };

static char why[BM_WHY_BYTES];

#define CHECK_REFUSED(call, words) \
    do {                           \
        why[0] = '\0';             \
        CHECK_EQUAL(call, 0);      \
        CHECK(strstr(why, words)); \
    } while (0)

static void set_scenario(const char *words) { write_text("left/scenario", words); }

// The folder is called left because that is where the harness looks for violations.
static const char *install_doubles(const char *scenario) {
    static char root[PATH_BYTES + 8];
    CHECK_EQUAL(system("cp -R '" APPLE_DOUBLES "' left"), 0);
    set_scenario(scenario);
    CHECK(getcwd(root, PATH_BYTES));
    return strcat(root, "/left");
}

static int live(const char *class_name) { return count_lines("left/live", class_name); }

static int64_t open_metal(const char *scenario) {
    int64_t metal = bm_metal_open(install_doubles(scenario), why);
    CHECK(metal);
    return metal;
}

static void close_metal(int64_t metal) {
    bm_metal_close(metal);
    CHECK_EQUAL(live(""), 0);
}

static int64_t open_surfaces(const char *scenario) {
    int64_t api = bm_surfaces_open(install_doubles(scenario), why);
    CHECK(api);
    return api;
}

static void close_surfaces(int64_t api) {
    bm_surfaces_close(api);
    CHECK_EQUAL(live(""), 0);
}

static int64_t pages(void) {
    void *mapping = mmap(NULL, SIZE + BM_APPLE_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    CHECK(mapping != MAP_FAILED);
    return (bm_address(mapping) + BM_APPLE_PAGE_BYTES - 1) & -BM_APPLE_PAGE_BYTES;
}

TEST(metal_wraps_pages_without_copying) {
    int64_t metal = open_metal(""), address = pages(), contents = 0;
    CHECK_EQUAL(strcmp(bm_metal_name(metal), "Double GPU"), 0);
    CHECK_EQUAL(bm_metal_longest_buffer(metal), INT64_C(16) << 30);
    int64_t buffer = bm_metal_buffer(metal, address, SIZE, &contents, why);
    CHECK(buffer);
    CHECK_EQUAL(contents, address);
    CHECK_EQUAL(live("MTLBuffer"), 1);
    CHECK_EQUAL(live(""), 2);
    bm_metal_release(metal, buffer);
    close_metal(metal);
}

TEST(metal_needs_no_default_device) { close_metal(open_metal("nil_default")); }

TEST(metal_falls_back_to_the_default_device) { close_metal(open_metal("empty_device_list")); }

TEST(metal_prefers_unified_memory) {
    int64_t metal = open_metal("discrete_first");
    CHECK_EQUAL(strcmp(bm_metal_name(metal), "Double GPU"), 0);
    close_metal(metal);
}

TEST(metal_takes_a_discrete_gpu_if_there_is_no_other) {
    int64_t metal = open_metal("discrete_first empty_device_list");
    CHECK_EQUAL(strcmp(bm_metal_name(metal), "Discrete double"), 0);
    close_metal(metal);
}

TEST(metal_without_any_device_says_so) {
    CHECK_REFUSED(bm_metal_open(install_doubles("empty_device_list nil_default"), why), "gave no device");
    CHECK_EQUAL(live(""), 0);
}

TEST(missing_frameworks_are_named) {
    const char *root = install_doubles("");
    CHECK_EQUAL(unlink("left" BM_FRAMEWORK("Metal")), 0);
    CHECK_REFUSED(bm_metal_open(root, why), "Metal.framework");
    CHECK_EQUAL(rename("left" BM_FRAMEWORK("CoreGraphics"), "left" BM_FRAMEWORK("IOSurface")), 0);
    CHECK_REFUSED(bm_surfaces_open(root, why), "IOSurfaceCreate is missing");
}

TEST(metal_is_never_asked_for_what_it_forbids) {
    int64_t metal = open_metal("max_buffer=32768"), address = pages(), contents = 0;
    CHECK_REFUSED(bm_metal_buffer(metal, address + 4096, 16384, &contents, why), "not whole pages");
    CHECK_REFUSED(bm_metal_buffer(metal, address, 4096, &contents, why), "not whole pages");
    CHECK_REFUSED(bm_metal_buffer(metal, address, 0, &contents, why), "not whole pages");
    CHECK_REFUSED(bm_metal_buffer(metal, address, 49152, &contents, why), "maxBufferLength of 32768");
    int64_t longest = bm_metal_buffer(metal, address, 32768, &contents, why);
    CHECK(longest);
    bm_metal_release(metal, longest);
    close_metal(metal);
}

TEST(nil_and_empty_buffers_are_refused) {
    int64_t metal = open_metal("nil_buffer"), contents = 0;
    CHECK_REFUSED(bm_metal_buffer(metal, pages(), SIZE, &contents, why), "no buffer");
    set_scenario("empty_buffer");
    CHECK_REFUSED(bm_metal_buffer(metal, pages(), SIZE, &contents, why), "empty or short");
    close_metal(metal);
}

TEST(a_blit_copies_just_its_range_and_reports_each_failure) {
    int64_t metal = open_metal(""), address = pages(), contents = 0, own_contents = 0;
    int64_t wrapped = bm_metal_buffer(metal, address, SIZE, &contents, why);
    int64_t own = bm_metal_buffer(metal, 0, SIZE, &own_contents, why);
    memcpy(bm_pointer(address + 8), "abcdefgh", 8);
    CHECK(bm_metal_blit(metal, wrapped, 8, own, 100, 4, 10000, why));
    CHECK_EQUAL(memcmp(bm_pointer(own_contents + 99), "\0abcd\0", 6), 0);

    set_scenario("blit_fails");
    CHECK_REFUSED(bm_metal_blit(metal, wrapped, 0, own, 0, 4, 10000, why), "the double's GPU faulted");
    set_scenario("blit_stalls");
    CHECK_REFUSED(bm_metal_blit(metal, wrapped, 0, own, 0, 4, 5, why), "over 5 ms");
    set_scenario("nil_queue");
    CHECK_REFUSED(bm_metal_blit(metal, wrapped, 0, own, 0, 4, 10000, why), "no command queue");
    bm_metal_release(metal, own);
    bm_metal_release(metal, wrapped);
    close_metal(metal);
}

TEST(a_surface_wraps_pages_without_copying) {
    int64_t api = open_surfaces(""), address = pages(), id = 0;
    int64_t surface = bm_surface_create(api, address, SIZE, &id, why);
    CHECK_EQUAL(id, 41);
    CHECK_EQUAL(count_lines("left/events", "surface id=41 wrapped=1 size=65536 rows=0"), 1);
    CHECK_EQUAL(live(""), 1);
    CHECK_EQUAL(bm_surface_lock(api, surface, why), address);
    bm_surface_unlock(api, surface);
    bm_surface_release(api, surface);
    close_surfaces(api);
}

TEST(a_surface_is_made_as_one_row_if_it_must_be) {
    int64_t api = open_surfaces("surface_needs_rows"), id = 0;
    bm_surface_release(api, bm_surface_create(api, pages(), SIZE, &id, why));
    CHECK_EQUAL(count_lines("left/events", "surface id=41 wrapped=1 size=65536 rows=1"), 1);
    close_surfaces(api);
}

TEST(failed_surfaces_leave_nothing_behind) {
    int64_t api = open_surfaces("nil_surface"), address = pages(), id = 0;
    CHECK_REFUSED(bm_surface_create(api, address, SIZE, &id, why), "no surface");
    set_scenario("no_numbers");
    CHECK_REFUSED(bm_surface_create(api, address, SIZE, &id, why), "no surface");
    set_scenario("short_surface");
    CHECK_REFUSED(bm_surface_create(api, address, SIZE, &id, why), "16384 of 65536");
    CHECK_REFUSED(bm_surface_create(api, address + 4096, 16384, &id, why), "not whole pages");

    set_scenario("lock_fails");
    int64_t surface = bm_surface_create(api, address, SIZE, &id, why);
    CHECK_REFUSED(bm_surface_lock(api, surface, why), "0xe00002e2");
    set_scenario("no_base_address");
    CHECK_REFUSED(bm_surface_lock(api, surface, why), "no base address");
    bm_surface_release(api, surface);
    close_surfaces(api);
}

// The doubles must catch mistakes, or the tests above prove nothing.

static void check_caught(const char *rule) {
    CHECK_EQUAL(count_lines("left/violations", rule), 1);
    CHECK_EQUAL(count_lines("left/violations", ""), 1);
    unlink("left/violations");
}

TEST(the_doubles_catch_misuse_of_metal) {
    struct metal *metal = bm_pointer(open_metal("max_buffer=32768"));
    char *address = bm_pointer(pages());
    ASK(metal, id, metal->device, "maxBufferLenght");
    check_caught("unknown_selector");
    ((id(*)(id, SEL))metal->send)(metal->device, "name");
    check_caught("unregistered_selector");
    ASK(metal, id, metal->device, "name");
    check_caught("no_pool");
    CHECK_EQUAL(live("NSString"), 1);
    CHECK(!new_buffer(metal, address + 4096, 16384));
    check_caught("alignment");
    id buffer = new_buffer(metal, address, SIZE);
    check_caught("max_buffer_length");
    CHECK(!bm_metal_blit(bm_address(metal), bm_address(buffer), 0, bm_address(buffer), SIZE, 4, 10000, why));
    check_caught("blit_range");
    munmap(address, SIZE);
    release(metal, buffer);
    check_caught("unmapped_first");
    release(metal, buffer);
    check_caught("released");
}

static void create_with_key(const struct surfaces *api, const char *key) {
    struct properties properties = {.count = 0};
    put(api, &properties, *api->size_key, SIZE);
    put(api, &properties, api->new_string(NULL, key, ENCODING_UTF8), 1);
    api->create(api->new_dictionary(NULL, properties.keys, properties.values, properties.count, api->key_callbacks,
                                    api->value_callbacks));
}

TEST(the_doubles_catch_misuse_of_surfaces) {
    struct surfaces *api = bm_pointer(open_surfaces(""));
    create_with_key(api, "IOSurfaceIsGlobal");
    check_caught("global");
    create_with_key(api, "IOSurfaceAdress");
    check_caught("unknown_key");
    CHECK_EQUAL(live("CFDictionary"), 2);
    api->release(NULL);
    check_caught("not_an_object");
    api->new_dictionary(NULL, NULL, NULL, 0, NULL, NULL);
    check_caught("argument");
    CFTypeRef surface = create(api, 0, SIZE, false);
    api->base_of(surface);
    check_caught("not_locked");
    api->lock(surface, 0, NULL);
    api->release(surface);
    check_caught("released_while_locked");
}
