/* oriel_bench: checks and times a table of workloads, and scores each against its floor. */
#include "report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct benchmark {
    settings asked;
    table workloads;
    stage bench;
    FILE *tsv;
    row_result *results;
    int result_count;
} benchmark;

/* A bad row is reported before any time is spent, and whether or not there is a device. */
static bool validate(const table *workloads, failure *why) {
    for (int i = 0; i < workloads->count; i++) {
        oriel_plan *plan = NULL;
        if (!problem_make_plan(&workloads->rows[i].task, NULL, &plan, why) &&
            why->status == EXIT_BAD_INPUT)
            return FAIL_IN(why, "%s", workloads->rows[i].name);
        oriel_plan_destroy(plan);
    }
    return true;
}

static bool tsv_unwritable(const benchmark *run, failure *why) {
    return REFUSE(why, "%s: cannot write it: %s", run->asked.tsv_path, strerror(errno));
}

static bool open_tsv(benchmark *run, failure *why) {
    if (!run->asked.tsv_path)
        return true;
    run->tsv = fopen(run->asked.tsv_path, "w");
    if (!run->tsv)
        return tsv_unwritable(run, why);
    report_tsv_heading(run->tsv);
    return true;
}

static bool measure_table(benchmark *run, failure *why) {
    run->results = allocate((size_t)run->workloads.count, sizeof *run->results, why);
    if (!run->results)
        return false;
    for (int i = 0; i < run->workloads.count; i++) {
        row_result result;
        const bool measured =
            measure_row(&run->asked, &run->bench, &run->workloads.rows[i], &result, why);
        if (!measured || result.trial_count == 0) {
            free(result.trials);
            if (!measured)
                return false;
            continue;
        }
        run->results[run->result_count++] = result;
        report_row(&run->asked, &result);
        if (run->tsv)
            report_tsv_row(run->tsv, &result);
        if (run->tsv && ferror(run->tsv))
            return tsv_unwritable(run, why);
    }
    return run->result_count > 0 ||
           REFUSE(why, "no instance named '%s' supports any of these rows", run->asked.instance);
}

static bool all_right(const benchmark *run, failure *why) {
    int wrong = 0;
    for (int row = 0; row < run->result_count; row++)
        for (int i = 0; i < run->results[row].trial_count; i++)
            wrong += run->results[row].trials[i].wrong;
    return wrong == 0 || FAIL(why, EXIT_WRONG_RESULT, "wrong results: %d", wrong);
}

static bool run_benchmark(benchmark *run, failure *why) {
    const settings *asked = &run->asked;
    if (!table_read(asked->table_path, &run->workloads, why) ||
        !table_select(&run->workloads, asked->groups, asked->rows, why) ||
        !validate(&run->workloads, why) ||
        !succeeded(oriel_get_device_info(&run->bench.device), why) || !open_tsv(run, why))
        return false;
    print_device(&run->bench.device);
    report_heading(asked);
    return measure_table(run, why) && report_summary(asked, run->results, run->result_count, why) &&
           all_right(run, why);
}

static void release(benchmark *run) {
    if (run->tsv)
        fclose(run->tsv);
    for (int row = 0; row < run->result_count; row++)
        free(run->results[row].trials);
    free(run->results);
    free(run->workloads.rows);
    stage_free(&run->bench);
}

int main(int argc, char *argv[]) {
    benchmark run = {0};
    failure why;
    bool done = settings_parse(argc, argv, &run.asked, &why);
    if (done && run.asked.help)
        settings_print_help();
    else if (done)
        done = run_benchmark(&run, &why);
    release(&run);
    return done ? EXIT_DONE : failure_report("oriel_bench", &why);
}
