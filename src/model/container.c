#include "model/container.h"

Container *container_new(bool is_database, void (*free_process)(ContainerProcess *process)) {
    Container *container = mem_new(1, sizeof *container);
    *container = (Container){.is_database = is_database, .free_process = free_process, .users = 1};
    return container;
}

void container_release(Container *container) {
    if (!container || --container->users)
        return;
    FOR_EACH (process, container->processes)
        container->free_process(process);
    vec_free(&container->processes);
    vec_free(&container->members);
    buf_free(&container->unread);
    free(container);
}

void container_note_unread(Container *container, uint64_t count, Str what) {
    if (!count || container->unread.len > 400)
        return;
    buf_add_text(&container->unread, container->unread.len ? ", " : "");
    buf_add_count(&container->unread, count);
    buf_printf(&container->unread, " in %.*s", STR_BRIEF(what));
}

void member_identify(const ContainerMember *member, Part *part) {
    part->learning.recorded = member->process->recorded;
    part_learning(part)->environment = member->process->environment;
    if (member->process->describe_merged)
        member->process->describe_merged(member, part);
}

uint64_t member_agent_uuid(const ContainerMember *member, int64_t node) {
    VEC_EACH (agent, member->process->agents)
        if (agent->node == node)
            return agent->uuid;
    return 0;
}

bool container_gives(const Container *container) {
    VEC_EACH (member, container->members)
        if (member->input && member->input->parts.len && member->input->parts.at[0]->plan.gives)
            return true;
    return false;
}
