/* Each release of rocprofv3 may add a PREFIX_KIND.csv. Such a file lies beside others with that prefix, and so is kept
 * with their process, or reported. It never becomes a source of its own. */
#include "formats/csv/probe.h"

static bool ends_like_a_kind(Str kind) {
    return str_strip_suffix(&kind, "_trace") || str_strip_suffix(&kind, "_stats") ||
           str_strip_suffix(&kind, "_collection") || str_starts(kind, "pc_sampling_");
}

static bool is_of_known_kind(const Input *input, const FileName *name) {
    return name->is_csv ? name->is_profile && name->kind.len && !name->pass.len
                        : process_stem(input).len < name->stem.len;
}

/* A name that ends in a known kind, such as 4100_graph_kernel_trace.csv, is more likely another run's. It is not if
 * it starts with a pid, and lacks the agent file that each process writes. */
static void guess(Input *input, const FileName *name, const IntMap *stems, const IntMap *with_agents) {
    Str base = csv_base_name(input);
    if (name->kind.len && (intmap_get(with_agents, in_folder(input, name->stem)) || str_is(name->kind, "agent_info")))
        return;
    for (size_t joint = name->kind.len ? MIN(name->stem.len, base.len) : base.len; joint-- > 1;) {
        FileName guessed = {str_head(base, joint), str_from(base, joint + 1), .pid = -1, .is_data = true,
                            .is_csv = true};
        if (base.at[joint] != '_' || !guessed.kind.len || !is_letter(guessed.kind.at[0]) ||
            !intmap_get(name->kind.len ? with_agents : stems, in_folder(input, guessed.stem)))
            continue;
        guessed.pid_is_certain = guessed.in_host_folder = parse_digits(guessed.stem, &guessed.pid);
        if (guessed.pid_is_certain || (!name->kind.len && ends_like_a_kind(guessed.kind)))
            input_rename(input, &guessed);
        return;
    }
}

void new_kinds_guess(const Inputs *inputs) {
    IntMap stems = {0}, with_agents = {0};
    for (int guessing = 0; guessing < 2; guessing++) {
        FOR_EACH (input, *inputs) {
            FileName name = file_name_parse(input->name);
            if (guessing && name.is_csv && !input->facts.skipped && !input->facts.csv.symbols)
                guess(input, &name, &stems, &with_agents);
            if (!guessing && is_of_known_kind(input, &name))
                intmap_put(&stems, in_folder(input, process_stem(input)), 1);
            if (!guessing && str_is(name.kind, "agent_info"))
                intmap_put(&with_agents, in_folder(input, name.stem), 1);
        }
    }
    intmap_free(&stems);
    intmap_free(&with_agents);
}

#define SOME_PID (-2)

static uint64_t id_key(const Input *input, int64_t id) {
    return hash_mix(in_folder(input, process_stem(input)), (uint64_t)id);
}

static bool is_guessed(const Input *input) {
    return input->facts.name && input->facts.reader && input->facts.csv.layout && input->parts.len &&
           input->facts.layout == input->facts.csv.layout && !layout_is_nameless(input->facts.layout);
}

/* `ids` holds the pids and first threads of the files of known kinds. */
static void confirm(Input *input, const IntMap *ids) {
    const PartFacts *first = &input->parts.at[0]->facts;
    const FileName *name = input->facts.name;
    int64_t id = first->recorded.pid >= 0 ? first->recorded.pid : first->first_tid;
    bool agrees = id >= 0 && (id == name->pid || intmap_get(ids, id_key(input, id)));
    bool differs = !agrees && first->recorded.pid >= 0 && (name->pid >= 0 || intmap_get(ids, id_key(input, SOME_PID)));
    bool has_kernels = input->facts.layout->table == TABLE_DISPATCHES;
    /* More kernels of the process would most likely repeat those of its kernel trace. */
    if (has_kernels && agrees && ends_like_a_kind(name->kind) && !input->facts.rocmerge_wrote)
        input_skip(input, NEW_KIND "; name it alone to read its kernels", true);
    else if (has_kernels || differs || input->facts.rocmerge_wrote || input->facts.is_summary)
        input_rename(input, NULL);
}

void new_kinds_confirm(const Inputs *inputs) {
    IntMap ids = {0};
    bool any = false;
    FOR_EACH (input, *inputs)
        any |= is_guessed(input);
    for (size_t i = 0; any && i < inputs->len; i++) {
        const Input *input = inputs->at[i];
        if (is_guessed(input) || !input->parts.len)
            continue;
        const PartFacts *first = &input->parts.at[0]->facts;
        intmap_put(&ids, id_key(input, first->first_tid), 1);
        intmap_put(&ids, id_key(input, first->recorded.pid), 1);
        if (first->recorded.pid >= 0)
            intmap_put(&ids, id_key(input, SOME_PID), 1);
    }
    FOR_EACH (input, *inputs)
        if (is_guessed(input))
            confirm(input, &ids);
    intmap_free(&ids);
}
