#include "formats/rocprof_compute/workload.h"

#include "formats/rocprof_compute/columns.h"
#include "formats/rocprof_compute/sysinfo.h"
#include "model/file_names.h"
#include "pipeline/deliver.h"

bool workload_prepare(Workload *workload, Run *run) {
    bool writes = run->settings.format == FORMAT_COMPUTE;
    if (writes && !compute_folder_claim(&workload->folder, run))
        return false;
    compute_skip_repeats(run);
    /* A sysinfo.csv is put to use here, so it must not be reported as skipped. */
    size_t kept = 0;
    VEC_EACH (input, run->inputs) {
        if (writes && !(*input)->facts.skipped && str_is(path_base((*input)->name), SYSINFO))
            vec_push(&workload->sysinfos, *input);
        else
            run->inputs.at[kept++] = *input;
    }
    run->inputs.len = kept;
    return true;
}

typedef struct {
    const ComputeColumns *columns;
    VEC(Output *) outputs; /* of the wide files */
    bool started;
    Consumer refuser;
} Tables;

static bool refuse_restart(Consumer *consumer, Batch *batch) {
    (void)consumer;
    return fail(&batch->error, "an input changed while it was read; wait until the profiler has finished");
}

/* Choosing the columns has read all input, so the plan changes again only if a file does. */
static Consumer *new_writer(const Run *run, void *context) {
    Tables *tables = context;
    if (tables->started)
        return &tables->refuser;
    tables->started = true;
    return compute_writer_new(&run->plan, tables->columns, tables->outputs.at);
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

static bool write_tables(ComputeFolder *folder, Run *run, const ComputeColumns *columns, OutputFacts *facts) {
    Tables tables = {.columns = columns, .refuser = {.order = refuse_restart}};
    FolderFile *file = open_wide_files(folder, &tables, &run->error)
                           ? compute_folder_add(folder, STR(COMPUTE_LONG_TABLE), &run->error)
                           : NULL;
    bool ok = file && deliver(run, &(Delivery){file->path, true, new_writer, &tables}, &file->output, facts);
    VEC_EACH (output, tables.outputs)
        ok = ok && output_finish(*output, &run->error);
    vec_free(&tables.outputs);
    return ok;
}

static bool write_machine(ComputeFolder *folder, Run *run, const Machine *machine) {
    if (!machine->sysinfo.len && !compute_folder_keeps(folder, SYSINFO))
        run_say(run, RM_WARNING,
                "the input has no " SYSINFO ", and `rocprof-compute analyze` needs one for the GPU's figures; take it "
                "from any rocprof-compute workload of the same GPU model and partition mode, and give it as another "
                "PATH or copy it into %s",
                folder->out.path.at);
    return (!machine->sysinfo.len || compute_folder_put(folder, SYSINFO, buf_str(&machine->sysinfo), &run->error)) &&
           (!machine->roofline.len || compute_folder_put(folder, ROOFLINE, buf_str(&machine->roofline), &run->error)) &&
           compute_folder_seal(folder, buf_str(&machine->settings), &run->error);
}

bool workload_write(Workload *workload, Run *run, OutputFacts *facts) {
    Machine machine = {0};
    ComputeColumns columns = {0};
    facts->table = table_info[TABLE_DISPATCHES].name;
    bool ok = machine_read(run, &workload->sysinfos, &machine) &&
              compute_columns_choose(run, machine.multiplexed, &columns) &&
              write_tables(&workload->folder, run, &columns, facts) && write_machine(&workload->folder, run, &machine);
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
