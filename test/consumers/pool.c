/* A plain C99 program that pools a volume, with no GPU header. */
#include <oriel/oriel.h>

#include <stdio.h>

int main(void) {
    const oriel_pool_desc desc = {.input = {.dtype = ORIEL_F64, .lengths = {1, 1, 2, 2, 4}},
                                  .window = {2, 2, 2}};
    const double volume[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    double maxima[2] = {0};
    oriel_plan *plan = NULL;
    void *input = NULL, *output = NULL;

    const bool failed = oriel_plan_pool(&desc, &plan) || oriel_malloc(&input, sizeof volume) ||
                        oriel_malloc(&output, sizeof maxima) ||
                        oriel_copy(input, volume, sizeof volume) ||
                        oriel_run(plan, &(oriel_buffers){.input = input, .output = output}, NULL) ||
                        oriel_copy(maxima, output, sizeof maxima);
    if (failed)
        fprintf(stderr, "%s\n", oriel_last_error());
    oriel_free(input);
    oriel_free(output);
    oriel_plan_destroy(plan);
    return maxima[0] == 14 && maxima[1] == 16 ? 0 : 1;
}
