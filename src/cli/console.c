#include "cli/console.h"

#include "base/buf.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define BAR_WIDTH 30

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

Console console_open(bool quiet, bool eager) {
    const char *no_colour = getenv("NO_COLOR"), *term = getenv("TERM"), *actions = getenv("GITHUB_ACTIONS");
    bool is_terminal = isatty(STDERR_FILENO) && !(term && !strcmp(term, "dumb"));
    return (Console){.is_terminal = is_terminal,
                     .colour = is_terminal && !(no_colour && *no_colour),
                     .quiet = quiet,
                     .annotates = actions && !strcmp(actions, "true"),
                     .started = now(),
                     .next_drawing = eager ? 0 : now() + 1};
}

void console_progress(void *context, const char *phase, uint64_t done, uint64_t total) {
    Console *console = context;
    if (now() < console->next_drawing)
        return;
    console->next_drawing = now() + (console->is_terminal ? 0.1 : 2);
    double share = total ? (double)done / (double)total : 1;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < (int)(share * BAR_WIDTH) ? '#' : '.';
    fprintf(stderr, "%srocmerge: %s [%s] %3d%% of %.0f MB%s", console->is_terminal ? "\r" : "", phase, bar,
            (int)(share * 100), (double)total / 1e6, console->is_terminal ? "\033[K" : "\n");
    console->bar_is_shown = console->is_terminal;
}

void console_clear(Console *console) {
    if (console->bar_is_shown)
        fputs("\r\033[K", stderr);
    console->bar_is_shown = false;
}

static void print_line(Console *console, Buf *line) {
    console_clear(console);
    buf_add_char(line, '\n');
    fwrite(line->at, 1, line->len, stderr);
    buf_free(line);
}

void console_say(Console *console, RmLevel level, const char *code, const char *text) {
    static const struct {
        const char *label, *colour;
    } levels[] = {[RM_INFO] = {"info", "2"},
                  [RM_NOTE] = {"note", "1;36"},
                  [RM_WARNING] = {"warning", "1;33"},
                  [RM_ERROR] = {"error", "1;31"}};
    if (console->quiet && level < RM_WARNING)
        return;
    Buf line = {0};
    if (console->colour)
        buf_printf(&line, "rocmerge: \033[%sm%s:\033[0m ", levels[level].colour, levels[level].label);
    else
        buf_printf(&line, "rocmerge: %s: ", levels[level].label);
    if (code)
        buf_printf(&line, "%s: ", code);
    buf_add_printable(&line, str_of(text));
    print_line(console, &line);
}

/* Prints a GitHub Actions workflow command, which puts the warning on the job's page. */
static void annotate(Console *console, const RmMessage *message) {
    Buf line = {0};
    buf_printf(&line, "::warning title=rocmerge %s::", message->code);
    for (Str rest = str_of(message->text), piece; str_split(&rest, '%', &piece);) {
        buf_add_printable(&line, piece);
        buf_add_text(&line, rest.at ? "%25" : "");
    }
    print_line(console, &line);
}

void console_report(Console *console, const RmReport *report) {
    VEC_EACH (message, report->messages) {
        console_say(console, message->level, message->code, message->text);
        if (console->annotates && message->code && message->level == RM_WARNING)
            annotate(console, message);
    }
    if (!report->written || console->quiet)
        return;
    Buf line = {0};
    buf_add_text(&line, "rocmerge: ");
    buf_add_printable(&line, str_of(report->written));
    buf_printf(&line, " (%.1f s)%s%s", now() - console->started, report->also ? "; " : "",
               report->also ? report->also : "");
    print_line(console, &line);
}
