#include "formats/rocprof_compute/workload.h"

#include "formats/rocprof_compute/sysinfo.h"
#include "formats/rocprof_compute/tables.h"
#include "model/file_names.h"
#include "pipeline/merge.h"

bool workload_prepare(Workload *workload, Merge *merge) {
    bool writes = merge->run.settings.format->kind == OUTPUT_WORKLOAD;
    if (writes && !compute_folder_claim(&workload->folder, merge))
        return false;
    /* A sysinfo.csv is put to use here, so it must not be reported as skipped. */
    size_t kept = 0;
    VEC_EACH (input, merge->profile.inputs) {
        if (writes && !(*input)->facts.skipped && str_is(path_base((*input)->name), SYSINFO))
            vec_push(&workload->sysinfos, *input);
        else
            merge->profile.inputs.at[kept++] = *input;
    }
    merge->profile.inputs.len = kept;
    return true;
}

typedef struct {
    const ComputeColumns *columns;
    VEC(Output *) outputs; /* of the wide files */
    bool started;
    Consumer refuser;
} Tables;

static bool refuse_restart(Consumer *consumer, View *view) {
    (void)consumer;
    return fail(&view->error, "an input changed while it was read; wait until the profiler has finished");
}

/* Choosing the columns has read all input, so the plan changes again only if a file does. */
static Consumer *new_writer(const Selection *selection, void *context) {
    Tables *tables = context;
    if (tables->started)
        return &tables->refuser;
    tables->started = true;
    return compute_writer_new(selection, tables->columns, tables->outputs.at);
}

static bool open_wide_files(ComputeFolder *folder, Tables *tables, Error *error) {
    VEC_EACH (wide, tables->columns->files) {
        FolderFile *file = compute_folder_add(folder, wide->name, error);
        if (!file || !output_open(&file->output, file->path, false, error))
            return false;
        vec_push(&tables->outputs, &file->output);
    }
    return true;
}

static bool write_tables(ComputeFolder *folder, Merge *merge, const ComputeColumns *columns, OutputFacts *facts) {
    Tables tables = {.columns = columns, .refuser = {.take = refuse_restart}};
    FolderFile *file = open_wide_files(folder, &tables, &merge->run.error)
                           ? compute_folder_add(folder, STR(COMPUTE_LONG_TABLE), &merge->run.error)
                           : NULL;
    Destination table = {
        &merge->plan.main, new_writer, &tables, .output = file ? &file->output : NULL, .path = file ? file->path : NULL,
        .gzip = true};
    bool ok = file && merge_deliver(merge, &table, 1);
    facts->records = table.records;
    facts->columns = table.columns;
    VEC_EACH (output, tables.outputs)
        ok = ok && output_finish(*output, &merge->run.error);
    vec_free(&tables.outputs);
    return ok;
}

static bool write_machine(ComputeFolder *folder, Merge *merge, const Machine *machine) {
    if (!machine->sysinfo.len && !compute_folder_keeps(folder, SYSINFO))
        run_say(&merge->run, RM_WARNING,
                "the input has no " SYSINFO ", and `rocprof-compute analyze` needs one for the GPU's figures; take it "
                "from any rocprof-compute workload of the same GPU model and partition mode, and give it as another "
                "PATH or copy it into %s",
                folder->out.path.at);
    return (!machine->sysinfo.len ||
            compute_folder_put(folder, SYSINFO, buf_str(&machine->sysinfo), &merge->run.error)) &&
           (!machine->roofline.len ||
            compute_folder_put(folder, ROOFLINE, buf_str(&machine->roofline), &merge->run.error)) &&
           compute_folder_seal(folder, buf_str(&machine->settings), &merge->run.error);
}

bool workload_write(Workload *workload, Merge *merge, OutputFacts *facts) {
    Machine machine = {0};
    ComputeColumns columns = {0};
    facts->table = table_info[TABLE_DISPATCHES].name;
    bool ok = machine_read(merge, &workload->sysinfos, &machine) &&
              compute_columns_choose(merge, machine.multiplexed, &columns) &&
              write_tables(&workload->folder, merge, &columns, facts) &&
              write_machine(&workload->folder, merge, &machine);
    compute_columns_free(&columns);
    machine_free(&machine);
    return ok;
}

bool workload_publish(Workload *workload, Error *error) {
    return compute_folder_publish(&workload->folder, error);
}

void workload_close(Workload *workload) {
    compute_folder_close(&workload->folder);
    VEC_EACH (input, workload->sysinfos)
        input_free(*input);
    vec_free(&workload->sysinfos);
}
