/* Writes a file's dispatches again and again, with the file cut shorter each time. Starting rocmerge for each length
 * would take ten times as long.
 *
 * usage: merge_cuts FILE OUTPUT strict|salvage LENGTH...
 *
 * For each length, it prints a line with the RmStatus and the sizes of the last message and of the output (-1 if there
 * is none), and then both. */
#include "base/buf.h"
#include "rocmerge/rocmerge.h"

#include <stdio.h>
#include <unistd.h>

static bool take_file(const char *path, Buf *content) {
    FILE *file = fopen(path, "rb");
    content->len = 0;
    while (file && !feof(file) && !ferror(file))
        content->len += fread(buf_reserve(content, 4096), 1, 4096, file);
    return file && !fclose(file) && !unlink(path);
}

int main(int argc, const char **argv) {
    Buf output = {0};
    int next = 4;
    for (; next < argc && !truncate(argv[1], strtol(argv[next], NULL, 10)); next++) {
        RmReport report = rm_run(&(RmOptions){.paths = {&argv[1], 1, 1},
                                              .output = argv[2],
                                              .table = "dispatches",
                                              .salvage = !strcmp(argv[3], "salvage"),
                                              .threads = "1"});
        const char *message = report.messages.len ? report.messages.at[report.messages.len - 1].text : "";
        bool written = take_file(argv[2], &output);
        printf("%d %zu %ld\n%s", (int)report.status, strlen(message), written ? (long)output.len : -1, message);
        fwrite(buf_str(&output).at, 1, output.len, stdout);
        rm_report_free(&report);
    }
    buf_free(&output);
    return next != argc;
}
