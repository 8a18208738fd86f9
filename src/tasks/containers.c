#include "tasks/containers.h"

#include "discover/discover.h"
#include "tasks/facts.h"

uint64_t input_file_key(const Input *input) {
    return str_hash(input->absolute, hash_mix(input->location.site, input->location.offset));
}

/* A file's site changes when its copy in a spill file first travels, so that is no part of this. */
static uint32_t number_of(Containers *kept, const Input *input) {
    Buf key = {0};
    buf_add_str(&key, input->absolute);
    buf_add_str(&key, BYTES_OF(input->location.offset));
    buf_add_str(&key, BYTES_OF(input->location.size));
    uint32_t number = names_add(&kept->files, buf_str(&key));
    if (number == kept->list.len)
        vec_push(&kept->list, NULL);
    buf_free(&key);
    return number;
}

void containers_keep(Containers *kept, const Inputs *inputs) {
    FOR_EACH (input, *inputs) {
        Container *container = input->facts.container;
        if (!container || container_is_shipped(container))
            continue;
        uint32_t number = number_of(kept, input);
        container_release(kept->list.at[number]);
        kept->list.at[number] = container;
        container->users++;
    }
}

size_t containers_restore(Containers *kept, Run *run, Profile *profile, const Inputs *inputs) {
    Inputs unknown = {0};
    IntSet listed = {0};
    FOR_EACH (input, *inputs) {
        uint32_t number = input->facts.member ? number_of(kept, input) : NOT_FOUND;
        if (number == NOT_FOUND || kept->list.at[number] || !intset_add(&listed, number))
            continue;
        vec_push(&unknown, input_new(&profile->arena, input->location.path, input->name, input->absolute));
        unknown.at[unknown.len - 1]->location = input->location;
    }
    bool ok = probe_each(run, profile, &unknown) == unknown.len;
    containers_keep(kept, &unknown);
    FOR_EACH (input, unknown)
        input_free(input);
    vec_free(&unknown);
    intmap_free(&listed);
    FOR_EACH (input, *inputs) {
        if (!input->facts.member)
            continue;
        uint32_t number = number_of(kept, input);
        const Container *own = kept->list.at[number];
        Container *shipped = input->facts.container;
        if (ok && (!own || own->members.len != shipped->members.len))
            ok = fail(&run->error, "%s: it changed while it was read; wait for the profiler to finish",
                      input->location.path);
        if (!ok)
            return input_index;
        size_t member = (size_t)(input->facts.member - shipped->members.at);
        shipped->members.at[member].process = own->members.at[member].process;
    }
    return inputs->len;
}

void containers_free(Containers *kept) {
    FOR_EACH (container, kept->list)
        container_release(container);
    vec_free(&kept->list);
    names_free(&kept->files);
}

void containers_disconnect(Run *run) {
    for (size_t i = 0; run->batches && i < 2 * (size_t)run->settings.threads; i++) {
        Batch *batch = &run->batches[i];
        if (batch->connection)
            batch->free_connection(batch->connection);
        batch->connection = NULL;
    }
}
