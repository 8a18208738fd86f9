/* What users type: device masks, lists, durations, sizes, globs and the sources file. An input is two bytes that choose
 * options, a line that is their value, and a sources file. */
#include "base/match.h"
#include "base/number.h"
#include "drive.h"
#include "folder.h"
#include "fuzz.h"
#include "model/masks.h"

#include <inttypes.h>

#define LONGEST_VALUE 200

static const char profile[] = FILE_MARK
    "a/rank0/7_kernel_trace.csv\n"
    "Kind,Agent_Id,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\nKERNEL_DISPATCH,1,1,k,1000,3000\n" FILE_MARK
    "a/rank0/7_agent_info.csv\n"
    "Node_Id,Logical_Node_Id,Agent_Type,Location_Id\n0,0,CPU,0\n1,1,GPU,256\n2,2,GPU,512\n" FILE_MARK "b/t.json\n"
    "{\"cuda_driver_version\":1,\"baseTimeNanoseconds\":1790857026000000000,\"traceEvents\":["
    "{\"ph\":\"X\",\"cat\":\"user_annotation\",\"name\":\"ProfilerStep#1\",\"pid\":8,\"tid\":8,\"ts\":1,\"dur\":9},"
    "{\"ph\":\"X\",\"cat\":\"kernel\",\"name\":\"k\",\"pid\":1,\"tid\":7,\"ts\":2,\"dur\":3,\"args\":{\"device\":1}}]}";

/* A list that is spelled out again means the same. */
static void check_ranges(const char *list) {
    Ranges ranges = {0}, again = {0};
    Error error;
    Buf spelled = {0};
    if (ranges_parse(&ranges, list, "--rank", &error)) {
        VEC_EACH (range, ranges) {
            require(ranges_have(&ranges, range->first) && ranges_have(&ranges, range->last));
            buf_printf(&spelled, range->first < 0 ? ",-1" : ",%" PRId64 "-%" PRId64, range->first, range->last);
        }
        require(ranges_parse(&again, buf_text(&spelled) + 1, "--rank", &error));
        require(again.len == ranges.len && !memcmp(again.at, ranges.at, ranges.len * sizeof *ranges.at));
    }
    buf_free(&spelled);
    vec_free(&ranges);
    vec_free(&again);
}

static void check_integer(const char *text) {
    int64_t value = 0;
    if (parse_int(str_of(text), &value))
        require(strtold(text, NULL) == (long double)value);
}

/* The shortcut never rules out a path that matches. */
static void check_glob(const char *glob, const char *path) {
    bool matches = glob_matches_path(glob, path);
    for (Str piece; glob_next_literal(&glob, &piece);)
        require(!matches || memmem(path, strlen(path), piece.at, piece.len));
}

/* The three masks are separated by bars. HIP's never shows a GPU that ROCr's hides. */
static void check_masks(Str text) {
    Agent gpus[] = {{.is_gpu = true, .uuid = 0xab00000000000001},
                    {.is_gpu = true, .uuid = 0xab00000000000002, .gpu_id = 1}};
    Str masks[MASK_COUNT] = {0};
    for (MaskKind kind = 0; kind < MASK_COUNT && str_split(&text, '|', &masks[kind]); kind++)
        if (str_is(masks[kind], "unset"))
            masks[kind] = (Str){0};
    Visible visible;
    for (size_t known = 0; known <= COUNT_OF(gpus); known += COUNT_OF(gpus)) {
        masks_apply(masks, &(Agents){gpus, known, known}, &visible);
        require(visible.count <= MOST_VISIBLE && (visible.after_rocr || !visible.count));
        for (uint32_t i = 0; i < visible.count; i++)
            for (uint32_t j = 0; j < i; j++)
                require(visible.gpus[i].index < 0 || visible.gpus[i].index != visible.gpus[j].index);
    }
}

static void check_run(unsigned which, unsigned route, const char *value, Str sources) {
    static const char *const outputs[] = {"out.csv", "out.json", "out.html"};
    RmOptions options = {.output = outputs[which / 16 % COUNT_OF(outputs)], .report = "report"};
    const char **texts[] = {&options.rank,         &options.gpu,      &options.step,   &options.time, &options.host,
                            &options.min_duration, &options.category, &options.memory, &options.align};
    RmStrings *lists[] = {&options.include, &options.exclude, &options.allow};
    which %= 16;
    if (which < COUNT_OF(texts))
        *texts[which] = value;
    else if (which < COUNT_OF(texts) + COUNT_OF(lists))
        *lists[which - COUNT_OF(texts)] = (RmStrings){&value, 1, 1};
    folder_unpack(STR(profile));
    if (sources.len)
        folder_write(options.sources = "sources", sources);
    drive_options(options, route);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Str rest = {(const char *)data, size}, line = STR("");
    unsigned which = take_byte(&rest), route = take_byte(&rest);
    str_split(&rest, '\n', &line);
    Buf value = padded_copy(str_head(line, MIN(line.len, LONGEST_VALUE)));
    Buf path = padded_copy(str_head(rest, MIN(rest.len, LONGEST_VALUE)));
    check_ranges(value.at);
    check_integer(value.at);
    check_glob(value.at, path.at);
    check_masks(line);
    check_run(which, route, value.at, rest);
    buf_free(&value);
    buf_free(&path);
    return 0;
}
