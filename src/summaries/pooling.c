#include "summaries/pooling.h"

#include "activity/pooling.h"
#include "summaries/gatherer.h"

static void free_gatherer(Consumer *consumer) {
    gatherer_close((Gatherer *)consumer);
    free(consumer);
}

static Consumer *open_own(const Selection *selection, unsigned kinds) {
    Gatherer *gatherer = mem_new(1, sizeof *gatherer);
    gatherer->kinds = kinds;
    gatherer_open(selection, gatherer)->free = free_gatherer;
    return &gatherer->consumer;
}

static void pool_groups(Summariser *summariser, const Source *source, Wire *wire, const Renumbering *numbers) {
    const SummaryDefinition *definition = summariser->definition;
    for (size_t i = 0, count = wire_number(wire, summariser->group_count); i < count; i++) {
        SummaryGroup *group =
            wire->receives ? &(SummaryGroup){0} : (void *)(summariser->groups.at + i * definition->group_size);
        uint32_t label = (uint32_t)wire_number(wire, group->label), number = (uint32_t)wire_number(wire, group->number);
        if (wire->receives)
            group = summariser_group_as(summariser, source,
                                        number & BY_SHAPES ? numbers->shapes.at[number & ~BY_SHAPES] | BY_SHAPES
                                                           : numbers->labels.at[number],
                                        numbers->labels.at[label]);
        definition->pool_group(summariser, group, wire);
        WIRE_SUM(wire, group->cost.calls);
        WIRE_SUM(wire, group->cost.total);
        WIRE_SUM(wire, group->cost.ahead);
    }
}

static bool pool(Consumer *consumer, const Source *source, Wire *wire, Error *error) {
    Gatherer *gatherer = (Gatherer *)consumer;
    Analysis *analysis = &gatherer->context.analysis;
    gatherer->context.error = error;
    if (!wire->receives && !gatherer_end_source(gatherer))
        return false;
    if (!wire_number(wire, gatherer->source != NULL))
        return true;
    Renumbering numbers = {0};
    analysis->window = consumer->window;
    analysis_pool(analysis, source, wire, &numbers);
    WIRE_SUM(wire, gatherer->untimed);
    gatherer->context.pooled_labels = numbers.labels.at;
    FOR_EACH (each, gatherer->summarisers) {
        if (each->definition->pool)
            each->definition->pool(each, source, wire);
        pool_groups(each, source, wire, &numbers);
    }
    renumbering_free(&numbers);
    return pager_ok(&analysis->pager, error);
}

const Division *gatherer_division(const Plan *plan, unsigned kinds) {
    static const Division division = {open_own, .pool = pool};
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++) {
        const SummaryDefinition *definition = summary_kinds[kind];
        bool sees_sources = definition->take || definition->take_call || definition->end_source;
        if ((kinds & SUMMARY_BIT(kind)) && sees_sources && !definition->pool && !definition->pool_group)
            return NULL;
    }
    /* A profiler's stats are few, and the last digit of a pooled deviation depends on the order of the sums. */
    return plan_sums_up_stats(plan) ? NULL : &division;
}
