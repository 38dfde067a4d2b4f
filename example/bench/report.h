/* What the benchmark prints. Each line is flushed, so a run that is cut short keeps its rows. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "measure.h"

void report_heading(const settings *asked);
void report_row(const settings *asked, const row_result *result);

/* Each group's geometric mean and worst row, and the median planning time. */
bool report_summary(const settings *asked, const row_result *results, int count, failure *why);

void report_tsv_heading(FILE *stream);
void report_tsv_row(FILE *stream, const row_result *result);

#endif
