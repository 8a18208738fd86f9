#include "folder.h"

#include "fuzz.h"
#include "io/output.h"
#include "io/spill.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_FILES 12
#define LONGEST_NAME 100

static char folder[] = "/dev/shm/rocmerge-fuzz-XXXXXX";
static int home = -1; /* the working directory between inputs */

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type;
    require(!strstr(path, "/" TEMPORARY_PREFIX));
    return place->level ? remove(path) : 0;
}

void folder_clear(void) {
    require(home < 0 || (!nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) && !fchdir(home)));
}

static void leave(void) {
    folder_clear();
    rmdir(folder);
}

static void enter(void) {
    if (home < 0) {
        home = open(".", O_PATH);
        require(home >= 0 && mkdtemp(folder) && !atexit(leave));
    }
    require(!chdir(folder));
}

/* A name that an earlier file or folder is in the way of gives no file. */
void folder_write(const char *path, Str content) {
    enter();
    Buf parent = {0};
    for (const char *p = path; *p; buf_add_char(&parent, *p++))
        if (*p == '/')
            mkdir(buf_text(&parent), 0700);
    buf_free(&parent);
    int fd = open(path, O_CREAT | O_TRUNC | O_WRONLY, 0600);
    require(fd < 0 || (write_all(fd, content) && !close(fd)));
}

bool folder_read(const char *path, Buf *content) {
    int fd = open(path, O_RDONLY);
    content->len = 0;
    for (ssize_t got = 0; fd >= 0 && (got = read(fd, buf_reserve(content, 1 << 14), 1 << 14)) > 0;)
        content->len += (size_t)got;
    return fd >= 0 && !close(fd);
}

/* No name in the path starts with a point, so it stays inside the folder. */
static void add_safe_name(Buf *path, Str name) {
    for (size_t i = 0; i < MIN(name.len, LONGEST_NAME); i++) {
        bool unsafe = !name.at[i] || (name.at[i] == '.' && path->at[path->len - 1] == '/');
        buf_add(path, unsafe ? "_" : &name.at[i], 1);
    }
}

void folder_unpack(Str input) {
    Buf path = {0};
    folder_write("in/", STR(""));
    for (int count = 0; count < MOST_FILES && input.len; count++) {
        Str name = STR("a");
        if (str_strip_prefix(&input, FILE_MARK))
            str_split(&input, '\n', &name);
        const char *next = input.len ? memmem(input.at, input.len, FILE_MARK, strlen(FILE_MARK)) : NULL;
        Str content = next ? str_between(input.at, next) : input;
        path.len = 0;
        buf_add_text(&path, "in/");
        add_safe_name(&path, name);
        folder_write(buf_text(&path), content);
        input = str_from(input, content.len);
    }
    buf_free(&path);
}
