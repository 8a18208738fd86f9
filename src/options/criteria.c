#include "options/criteria.h"

#include "base/number.h"

/* A number needs its unit, unless it is 0. */
static bool parse_duration(Str text, int64_t *nanoseconds) {
    static const struct {
        const char *name;
        int scale, factor;
    } units[] = {{"ns", 0, 1}, {"us", 3, 1},   {"\xc2\xb5s", 3, 1}, {"ms", 6, 1},
                 {"s", 9, 1},  {"min", 9, 60}, {"h", 9, 3600}};
    bool exact = false;
    text = str_trim(text);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (str_strip_suffix(&text, units[i].name))
            return parse_scaled(str_trim(text), units[i].scale, nanoseconds, &exact) && *nanoseconds >= 0 &&
                   !__builtin_mul_overflow(*nanoseconds, units[i].factor, nanoseconds);
    return parse_int(text, nanoseconds) && !*nanoseconds;
}

static bool parse_window(Criteria *criteria, const char *text) {
    Str to = str_of(text), from;
    criteria->has_window = true;
    criteria->to = INT64_MAX;
    return str_split(&to, ':', &from) && to.at && (!from.len || parse_duration(from, &criteria->from)) &&
           (!to.len || parse_duration(to, &criteria->to)) && criteria->from < criteria->to;
}

static bool parse_gpus(Criteria *criteria, const char *list, Error *error) {
    Buf numbers = {0};
    criteria->has_gpus = true;
    for (Str rest = str_of(list), item; str_split(&rest, ',', &item);) {
        PhysicalGpu gpu = {.index = -1};
        if (uuid_parse(str_trim(item), gpu.uuid))
            vec_push(&criteria->uuids, gpu);
        else
            buf_printf(&numbers, ",%.*s", STR_ARG(item));
    }
    bool ok = !numbers.len || ranges_parse(&criteria->gpus, buf_text(&numbers) + 1, "--gpu", error);
    buf_free(&numbers);
    return ok;
}

bool criteria_parse(Criteria *criteria, const RmOptions *options, Error *error) {
    const char *const given[][2] = {{options->gpu, "--gpu"},
                                    {options->name, "--name"},
                                    {options->category, "--category"},
                                    {options->drop_category, "--drop-category"},
                                    {options->min_duration, "--min-duration"},
                                    {options->step, "--step"},
                                    {options->within, "--within"},
                                    {options->time, "--time"}};
    *criteria =
        (Criteria){.categories = options->category, .dropped_categories = options->drop_category, .min_duration = -1};
    for (size_t i = COUNT_OF(given); i-- > 0;)
        criteria->first_option = given[i][0] ? given[i][1] : criteria->first_option;
    if ((options->gpu && !parse_gpus(criteria, options->gpu, error)) ||
        (options->step && !ranges_parse(&criteria->steps, options->step, "--step", error)))
        return false;
    criteria->has_name = options->name && regex_compile(&criteria->name, options->name, "--name", error);
    criteria->has_within = options->within && regex_compile(&criteria->within, options->within, "--within", error);
    if (options->min_duration && !parse_duration(str_of(options->min_duration), &criteria->min_duration))
        return fail_as(error, ERROR_USAGE,
                       "--min-duration '%s' is not a time; write it like 10us, with ns, us, ms or s",
                       options->min_duration);
    if (options->time && !parse_window(criteria, options->time))
        return fail_as(error, ERROR_USAGE,
                       "--time '%s' is not a window; write it like 100ms:2s, or leave out either end", options->time);
    return error->kind == ERROR_NONE;
}

void criteria_free(Criteria *criteria) {
    vec_free(&criteria->gpus);
    vec_free(&criteria->uuids);
    vec_free(&criteria->steps);
    if (criteria->has_name)
        regfree(&criteria->name);
    if (criteria->has_within)
        regfree(&criteria->within);
}

void filters_spell(const RmOptions *options, Buf *out) {
    const char *const given[][2] = {{"--rank", options->rank},
                                    {"--host", options->host},
                                    {"--gpu", options->gpu},
                                    {"--name", options->name},
                                    {"--category", options->category},
                                    {"--drop-category", options->drop_category},
                                    {"--min-duration", options->min_duration},
                                    {"--step", options->step},
                                    {"--within", options->within},
                                    {"--time", options->time}};
    for (size_t i = 0, count = 0; i < COUNT_OF(given); i++)
        if (given[i][1])
            buf_printf(out, "%s%s %s", count++ ? " " : "", given[i][0], given[i][1]);
}
