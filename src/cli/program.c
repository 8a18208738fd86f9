#include "cli/program.h"

#include "cli/console.h"
#include "cli/options.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define USUAL_COLUMNS 80

enum { EXIT_USAGE = 2, EXIT_DOUBTFUL = 3 };

static atomic_int caught_signal;

static void on_signal(int number) {
    caught_signal = number;
}

/* The first signal lets the run clean up; a second one ends it at once. */
static void handle_signals(void) {
    static const int ending[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(ending); i++) {
        struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND}, before;
        if (!sigaction(ending[i], NULL, &before) && before.sa_handler != SIG_IGN)
            sigaction(ending[i], &action, NULL);
    }
}

static void read_tuning(RmOptions *options) {
    const char *block_size = getenv("ROCMERGE_BLOCK_SIZE"), *route = getenv("ROCMERGE_ROUTE"),
               *portable = getenv("ROCMERGE_PORTABLE");
    options->block_size = block_size ? strtoul(block_size, NULL, 10) % ((size_t)64 << 20) : 0;
    options->portable = portable && *portable && strcmp(portable, "0") != 0;
    options->always_scan = route && strstr(route, "survey");
    options->always_sort = route && strstr(route, "sort");
}

static int run(Options *options, Console *console, RmReport (*merge)(const RmOptions *), bool on_terminal) {
    RmOptions *core = &options->core;
    /* A table would flood a terminal, so without -o the run shows a preview and a hint. */
    bool hints = !core->output && !core->format && !core->list && !core->check && !core->summary && !core->baseline &&
                 on_terminal;
    struct winsize window;
    if (on_terminal)
        core->columns = !ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) && window.ws_col ? window.ws_col : USUAL_COLUMNS;
    core->previews = hints;
    core->cancel = &caught_signal;
    core->progress_context = console;
    if (!options->no_progress && (options->progress || (console->is_terminal && !options->quiet)))
        core->progress = console_progress;
    read_tuning(core);
    core->before_writing = handle_signals;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    RmReport report = merge(core);
    RmStatus status = report.status;
    console_clear(console);
    if (status != RM_CANCELLED && status != RM_CLOSED_PIPE)
        console_report(console, &report);
    if (hints && status == RM_DONE)
        console_say(console, RM_NOTE, NULL, "nothing was merged; add -o combined.csv, or -o - to print the table here");
    rm_report_free(&report);
    if (status == RM_CANCELLED)
        raise(caught_signal);
    return status == RM_DONE || status == RM_CLOSED_PIPE ? EXIT_SUCCESS
           : status == RM_USAGE                          ? EXIT_USAGE
           : status == RM_DONE_IN_DOUBT                  ? EXIT_DOUBTFUL
                                                         : EXIT_FAILURE;
}

int program_run(int argc, char **argv, RmReport (*merge)(const RmOptions *options), bool is_launched) {
#ifdef M_ARENA_MAX
    /* Blocks move between threads, so a heap for each would only hold more memory. */
    mallopt(M_ARENA_MAX, 2);
#endif
    Options options = {0};
    Buf text = {0};
    bool parsed = options_parse(&options, argc, argv, &text);
    Console console = console_open(options.quiet, options.progress);
    int status = EXIT_USAGE;
    if (!parsed) {
        console_say(&console, RM_ERROR, NULL, buf_text(&text));
    } else if (options.help || options.version) {
        if (options.help)
            options_help(&text);
        else
            buf_printf(&text, "rocmerge %s (%s)\n", ROCMERGE_VERSION, rm_features());
        status = fputs(buf_text(&text), stdout) < 0 || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
    } else {
        status = run(&options, &console, merge, !is_launched && isatty(STDOUT_FILENO));
    }
    if (status == EXIT_USAGE)
        fputs("Try 'rocmerge --help'.\n", stderr);
    buf_free(&text);
    options_free(&options);
    return status;
}
