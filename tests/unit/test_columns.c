#include "unit.h"

#include "model/dialects.h"
#include "options/settings.h"
#include "table/merged_table.h"

static const Layout *layout_of(Layouts *pool, const char *header) {
    Strs names = {0};
    for (Str rest = str_of(header), name; str_split(&rest, ',', &name);)
        vec_push(&names, name);
    const Layout *layout = dialect_layout(pool, &names);
    assert_non_null(layout);
    vec_free(&names);
    return layout;
}

/* Merges inputs with these headers, of which the second may be NULL, and checks each column's name and type. */
static void assert_columns(Table kind, const char *first, const char *second, const char *expected) {
    static const char *const types[] = {"text", "name", "label", "id",     "count", "time",
                                        "ns",   "mean", "%",     "change", "number"};
    Layouts pool = {0};
    Plan plan = {.settings = &(Settings){.options = &(RmOptions){.native = false}}};
    Selection selection = {.plan = &plan, .table = kind};
    vec_push(&selection.layouts, layout_of(&pool, first));
    if (second)
        vec_push(&selection.layouts, layout_of(&pool, second));
    MergedTable table;
    Buf text = {0};
    merged_table_open(&table, &selection);
    VEC_EACH (column, table.columns)
        buf_printf(&text, "%s%s:%s", column_index ? " " : "", column->name.at, types[column->type]);
    assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
    merged_table_close(&table);
    vec_free(&selection.layouts);
    layouts_free(&pool);
}

#define TIMES "Start_Timestamp:time End_Timestamp:time DurationNs:ns "
#define SOURCE "Source_ID:id Source_Host:text Source_Rank:id Source_PID:id Source_File:text"
#define V1_HEADER "Index,KernelName,gpu-id,lds,SQ_WAVES,DispatchNs,BeginNs,EndNs"

TEST(copied_and_derived_columns_are_typed) {
    assert_columns(
        TABLE_DISPATCHES, V1_HEADER, "Kind,Agent_Id,Kernel_Name,Start_Timestamp,Grid_Size_X,Grid_Size_Y,Grid_Size_Z",
        "Dispatch_ID:id Kernel_Name:name GPU_ID:id LDS_Per_Workgroup:count SQ_WAVES:number DispatchNs:time " TIMES
        "Kind:text Agent_Id:label Grid_Size_X:count Grid_Size_Y:count Grid_Size_Z:count Grid_Size:count " SOURCE
        " Source_Dispatch_ID:id");
}

TEST(unpivoted_counters_are_a_name_and_a_number) {
    assert_columns(TABLE_COUNTERS, V1_HEADER, NULL,
                   "Dispatch_ID:id Kernel_Name:name GPU_ID:id LDS_Per_Workgroup:count DispatchNs:time " TIMES
                   "Counter_Name:text Counter_Value:number " SOURCE " Source_Dispatch_ID:id");
}

TEST(an_agents_properties_are_integers_but_for_its_names) {
    assert_columns(TABLE_AGENTS, "Node_Id,Agent_Type,Domain,Max_Waves_Per_Cu,Product_Name", NULL,
                   "Node_Id:id Agent_Type:text Domain:id Max_Waves_Per_Cu:count Product_Name:text " SOURCE);
}

TEST(a_column_that_inputs_disagree_on_is_widened) {
    assert_columns(
        TABLE_DISPATCHES, "Index,KernelName,Extra", "Kind,Agent_Id,Kernel_Name,Start_Timestamp,Extra",
        "Dispatch_ID:id Kernel_Name:name Extra:text Kind:text GPU_ID:id Agent_Id:label Start_Timestamp:time " SOURCE
        " Source_Dispatch_ID:id");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copied_and_derived_columns_are_typed),
        cmocka_unit_test(unpivoted_counters_are_a_name_and_a_number),
        cmocka_unit_test(an_agents_properties_are_integers_but_for_its_names),
        cmocka_unit_test(a_column_that_inputs_disagree_on_is_widened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
