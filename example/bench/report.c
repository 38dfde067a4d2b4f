#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double floor_time(const row_result *result) {
    return fmax(result->copy_time, result->arithmetic_time);
}

/* A wrong result scores nothing. */
static double score(const row_result *result, const trial *attempt) {
    return attempt->time > 0 ? floor_time(result) / attempt->time : 0;
}

static const trial *chosen_trial(const row_result *result) {
    const trial *attempt = result->trials;
    while (!attempt->chosen)
        attempt++;
    return attempt;
}

void report_heading(const settings *asked) {
    if (!asked->once)
        printf("Matrix rates for the floor: %g TFLOP/s in f32, %g in f16, %g in bf16 "
               "(the defaults were measured on an H100).\n\n%-24s %10s %10s %6s  %s\n",
               asked->f32_tflops, asked->f16_tflops, asked->bf16_tflops, "row", "time us",
               "floor us", "score", "instance");
    fflush(stdout);
}

static void report_trial(const settings *asked, const row_result *result, const trial *attempt) {
    printf("%-24s ", result->row->name);
    if (attempt->wrong || asked->once)
        printf("%28s", attempt->wrong ? "WRONG" : "right");
    else
        printf("%10.1f %10.1f %6.2f", attempt->time, floor_time(result), score(result, attempt));
    printf("  %s", attempt->instance);
    if (asked->sweep && attempt->chosen) {
        printf("  <- default");
        if (attempt->time > 0 && attempt != result->trials)
            printf(", %.1f%% slower than the best",
                   100 * ((attempt->time / result->trials->time) - 1));
    }
    putchar('\n');
}

void report_row(const settings *asked, const row_result *result) {
    for (int i = 0; i < result->trial_count; i++)
        report_trial(asked, result, &result->trials[i]);
    if (asked->sweep)
        putchar('\n');
    fflush(stdout);
}

static bool same_group(const row_result *a, const row_result *b) {
    return strcmp(a->row->group, b->row->group) == 0;
}

/* The group of `results[0]`. */
static void report_group(const settings *asked, const row_result *results, int count) {
    int rows = 0;
    double chosen_logs = 0;
    double best_logs = 0;
    double worst_score = INFINITY;
    const char *worst_row = "";
    for (const row_result *result = results; result < results + count; result++) {
        if (!same_group(result, results))
            continue;
        const double chosen = score(result, chosen_trial(result));
        rows++;
        chosen_logs += log(chosen);
        best_logs += log(score(result, result->trials));
        if (chosen < worst_score) {
            worst_score = chosen;
            worst_row = result->row->name;
        }
    }
    printf("%-12s %3d rows, geometric mean %.3f, worst %.3f (%s)", results->row->group, rows,
           exp(chosen_logs / rows), worst_score, worst_row);
    if (asked->sweep)
        printf("; the best instances would give %.3f", exp(best_logs / rows));
    putchar('\n');
}

static int compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

bool report_summary(const settings *asked, const row_result *results, int count, failure *why) {
    if (asked->once)
        return true;
    if (!asked->sweep)
        putchar('\n');
    for (int i = 0; i < count; i++) {
        int first = 0;
        while (!same_group(&results[first], &results[i]))
            first++;
        if (first == i)
            report_group(asked, results + i, count - i);
    }

    double *times = allocate((size_t)count, sizeof *times, why);
    if (!times)
        return false;
    for (int i = 0; i < count; i++)
        times[i] = results[i].planning_time;
    qsort(times, (size_t)count, sizeof *times, compare_doubles);
    printf("Planning: median %.2f us, slowest %.2f us\n", times[count / 2], times[count - 1]);
    free(times);
    return true;
}

void report_tsv_heading(FILE *stream) {
    fputs("name\tgroup\tinstance\tchosen\tright\ttime_us\tcopy_us\tmath_us\tfloor_us\tscore\n",
          stream);
}

void report_tsv_row(FILE *stream, const row_result *result) {
    for (int i = 0; i < result->trial_count; i++) {
        const trial *attempt = &result->trials[i];
        fprintf(stream, "%s\t%s\t%s\t%d\t%d\t%.2f\t%.2f\t%.2f\t%.2f\t%.4f\n", result->row->name,
                result->row->group, attempt->instance, attempt->chosen, !attempt->wrong,
                attempt->time, result->copy_time, result->arithmetic_time, floor_time(result),
                score(result, attempt));
    }
    fflush(stream);
}
