#include "io/late_libraries.h"

#ifdef LOAD_LATE

#include "io/threads.h"

#include <dlfcn.h>

LateFunctions late;

#define LATE_PLACE(library, function) {library, #function, (void *)&late.function},

static bool load(LateLibrary library) {
    static const char *const files[] = {
        [LIBARCHIVE] = "libarchive.so.13", [LIBBZ2] = "libbz2.so.1", [LIBLZMA] = "liblzma.so.5"};
    static const struct {
        LateLibrary library;
        const char *name;
        void *pointer;
    } functions[] = {EACH_LATE_FUNCTION(LATE_PLACE)};
    void *found = dlopen(files[library], RTLD_LAZY), *handle = found;
    for (size_t i = 0; found && i < COUNT_OF(functions); i++)
        if (functions[i].library == library && (found = dlsym(handle, functions[i].name)))
            memcpy(functions[i].pointer, (void *)&found, sizeof found);
    return found;
}

bool late_load(LateLibrary library, const char *path, Error *error) {
    static Lock lock = LOCK_INIT;
    static bool loaded[LATE_LIBRARY_COUNT];
    lock_take(&lock);
    bool ok = loaded[library] = loaded[library] || load(library);
    lock_release(&lock);
    return ok || fail(error, "%s: cannot load the library that reads it: %s", path, dlerror());
}

#else

#include <langinfo.h>

/* A static program may find no locales, and libarchive would then give no name that is not ASCII. packaging/relink has
 * it ask this function for the locale's encoding instead. */
const char *always_utf8(nl_item item) __asm__("__wrap_nl_langinfo");
const char *always_utf8(nl_item item) {
    return item == CODESET ? "UTF-8" : "";
}

#define LATE_ADDRESS(library, function) function,

LateFunctions late = {EACH_LATE_FUNCTION(LATE_ADDRESS)};

bool late_load(LateLibrary library, const char *path, Error *error) {
    (void)library, (void)path, (void)error;
    return true;
}

#endif
