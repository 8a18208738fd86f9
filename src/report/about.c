#include "report/about.h"

#include "model/human.h"
#include "model/ids.h"
#include "model/masks.h"
#include "options/settings.h"
#include "syntax/json_tree.h"

#define MOST_PATHS_NAMED 3
#define MOST_PATHS_IN_COMMAND 16
#define MOST_MODELS 3
#define MODEL_WIDTH 48

/* A link keeps its own name. Only a path such as . or .. has to be looked up. */
void about_path(const char *path, Buf *out) {
    Str given = str_of(path);
    while (given.len > 1 && str_strip_suffix(&given, "/"))
        continue;
    Str name = path_base(given);
    char *real = str_is(name, ".") || str_is(name, "..") ? mem_checked(realpath(path, NULL)) : NULL;
    buf_add_str(out, real ? path_base(str_of(real)) : name);
    free(real);
}

static void add_word(Buf *out, Str word) {
    bool is_plain = word.len > 0;
    for (size_t i = 0; i < word.len; i++)
        is_plain &= is_letter(word.at[i]) || is_digit(word.at[i]) || strchr("+,-./:=@_", word.at[i]);
    buf_add_text(out, is_plain ? " " : " '");
    for (size_t i = 0; i < word.len; i++)
        buf_add(out, word.at[i] == '\'' ? "'\\''" : &word.at[i], word.at[i] == '\'' ? 4 : 1);
    buf_add_text(out, is_plain ? "" : "'");
}

static void add_option(Buf *out, const char *option, const char *value) {
    if (!value)
        return;
    buf_printf(out, " %s", option);
    add_word(out, str_of(value));
}

static void add_path(Buf *out, const char *path) {
    Buf name = {0};
    buf_add_text(&name, "./");
    about_path(path, &name);
    bool looks_like_option = buf_text(&name)[2] == '-';
    add_word(out, str_from(buf_str(&name), looks_like_option ? 0 : 2));
    buf_free(&name);
}

static Str folder_of(const char *path) {
    Str given = str_of(path);
    str_strip_suffix(&given, "/");
    return path_folder(given);
}

static void add_command(const RmOptions *options, Buf *out) {
    bool are_together = options->paths.len <= MOST_PATHS_IN_COMMAND;
    FOR_EACH (path, options->paths)
        are_together &= strcmp(path, "-") != 0 && str_eq(folder_of(path), folder_of(options->paths.at[0]));
    buf_add_text(out, are_together ? "rocmerge" : "rocmerge PATH...");
    for (size_t i = 0; are_together && i < options->paths.len; i++)
        add_path(out, options->paths.at[i]);
    if (options->sources) {
        buf_add_text(out, " --sources");
        add_path(out, options->sources);
    }
    FOR_EACH (pattern, options->include)
        add_option(out, "--include", pattern);
    FOR_EACH (pattern, options->exclude)
        add_option(out, "--exclude", pattern);
    FOR_EACH (pattern, options->collectives)
        add_option(out, "--collective", pattern);
    add_option(out, "--rank-from", options->rank_from);
    add_option(out, "--passes", options->passes);
    add_option(out, "--rank", options->rank);
    add_option(out, "--host", options->host);
    buf_add_text(out, options->salvage ? " --salvage" : "");
}

static void add_names(const RmOptions *options, Buf *out) {
    for (size_t i = 0; i < MIN(options->paths.len, MOST_PATHS_NAMED); i++) {
        buf_add_text(out, i ? ", " : "");
        about_path(strcmp(options->paths.at[i], "-") != 0 ? options->paths.at[i] : "standard input", out);
    }
    if (options->paths.len > MOST_PATHS_NAMED)
        buf_printf(out, " and %zu more", options->paths.len - MOST_PATHS_NAMED);
}

static void add_alignment(const RmOptions *options, Buf *out) {
    add_option(out, "--align", options->align);
}

json_t *about_input(const Plan *plan) {
    static const struct {
        const char *key;
        void (*add)(const RmOptions *options, Buf *out);
    } texts[] = {{"name", add_names}, {"filters", filters_spell}, {"command", add_command}, {"align", add_alignment}};
    json_t *about = json_incref(json_object_get(json_array_get(plan->profile->reports, 0), "input"));
    if (about)
        return about;
    Buf text = {0};
    about = json_object();
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        text.len = 0;
        texts[i].add(plan->settings->options, &text);
        tree_set(about, texts[i].key, tree_string(buf_str(&text)));
    }
    buf_free(&text);
    return about;
}

static Str model_in(const json_t *metadata) {
    return tree_text_at(json_array_get(json_object_get(metadata, "deviceProperties"), 0), "name");
}

static void add_model_of_part(const Part *part, Buf *out) {
    Buf text = {0};
    buf_printf(&text, "{%.*s}", STR_ARG(part->input->facts.trace->metadata));
    json_t *metadata = json_loadb(text.at, text.len, 0, NULL);
    Str model = model_in(part->facts.rare->merged_entry ? json_object_get(part->facts.rare->merged_entry, "metadata")
                                                        : metadata);
    for (size_t i = 0; !model.len && part->plan.gpus && i < part->plan.gpus->len; i++) {
        const Agent *agent = &part->plan.gpus->at[i];
        model = agent->is_gpu && part_used_gpu(part, agent->gpu_id) ? agent->model : model;
    }
    buf_add_str(out, model);
    json_decref(metadata);
    buf_free(&text);
}

void about_gpu_model(const Source *source, Buf *out) {
    size_t start = out->len;
    if (source_carried(source))
        buf_add_str(out,
                    tree_text_at(json_object_get(source_carried(source)->facts.rare->carried, "facts"), "gpu_model"));
    FOR_EACH (part, source->parts)
        if (out->len == start)
            add_model_of_part(part, out);
}

void about_sources(const Plan *plan, Buf *out) {
    IntSet ranks = {0};
    Names hosts = {0};
    bool are_ranks = true, knows_hosts = true;
    size_t count = plan_count_selected(plan);
    FOR_EACH (source, plan->sources) {
        if (!source->selected)
            continue;
        are_ranks &= source->who.rank >= 0 && intset_add(&ranks, source->who.rank);
        knows_hosts &= source->who.host.len > 0;
        names_add(&hosts, host_or_unknown(source->who.host));
    }
    if (count < plan->sources.len) {
        buf_add_count(out, count);
        buf_add_text(out, " of ");
    }
    buf_add_counted(out, plan->sources.len, are_ranks ? "rank" : "source", are_ranks ? "ranks" : "sources");
    if (knows_hosts && count) {
        buf_add_text(out, " on ");
        if (names_count(&hosts) == 1)
            human_add_name(out, names_get(&hosts, 0), MODEL_WIDTH);
        else
            buf_add_counted(out, names_count(&hosts), "host", "hosts");
    }
    names_free(&hosts);
    intmap_free(&ranks);
}

/* Adds the source's GPUs to `gpus`. False if one was there already. */
static bool add_gpus(const Source *source, IntMap *gpus) {
    const Part *carried = source_carried(source);
    Visible visible;
    bool are_new = true;
    source_visible(source, &visible);
    for (int id = 0; id < MOST_TALLIED_GPUS; id++) {
        FOR_EACH (part, source->parts) {
            if (carried ? !(part_tally(carried).gpus & gpu_bit(id)) : !part->plan.gives || !part_used_gpu(part, id))
                continue;
            int64_t index = carried ? id : physical_gpu(part, &visible, id).index;
            uint64_t key = str_hash(host_or_unknown(source->who.host), (uint64_t)(index < 0 ? id : index));
            are_new &= !intmap_get(gpus, key);
            intmap_put(gpus, key, 1);
            break;
        }
    }
    return are_new;
}

/* Sources that name the same GPU may share it, or may lie on unknown hosts or behind unknown masks. */
void about_gpus(const Plan *plan, Buf *out) {
    IntMap gpus = {0};
    Names models = {0};
    Buf model = {0};
    bool is_certain = true;
    FOR_EACH (source, plan->sources) {
        if (!source->selected)
            continue;
        is_certain &= add_gpus(source, &gpus);
        model.len = 0;
        about_gpu_model(source, &model);
        if (model.len)
            names_add(&models, buf_str(&model));
    }
    if (gpus.count && is_certain) {
        buf_add_count(out, gpus.count);
        buf_add_text(out, names_count(&models) ? " \u00d7 " : "");
    }
    for (uint32_t i = 0; gpus.count && i < MIN(names_count(&models), MOST_MODELS); i++) {
        buf_add_text(out, i ? " or " : "");
        human_add_name(out, names_get(&models, i), MODEL_WIDTH);
    }
    buf_free(&model);
    names_free(&models);
    intmap_free(&gpus);
}
