/* Archives and compressed files, from a scan to an output. */
#include "drive.h"
#include "folder.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const names[] = {"in/a.zip", "in/a.tar", "in/results_1.csv.zst", "in/a.pt"};
    Str input = {(const char *)data, size};
    unsigned choice = take_byte(&input), route = take_byte(&input);
    folder_write(names[choice % COUNT_OF(names)], input);
    /* Beside a profile, an archive is unpacked only if a quick look finds another. */
    if (choice & 4)
        folder_write("in/results_2.csv", STR("Dispatch_ID,Kernel_Name\n0,\"j\"\n"));
    drive_options((RmOptions){.output = "out.csv", .salvage = choice & 8}, route);
    return 0;
}
