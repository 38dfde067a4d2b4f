/* A strict C99 program needs only the public header, and that header needs no other before it. */
#include <oriel/oriel.h>

int main(void) {
    const oriel_pool_desc desc = {.input.lengths = {1, 1, 64, 64, 64}, .window = {2, 2, 2}};
    oriel_plan *plan = NULL;
    const bool planned = oriel_plan_pool(&desc, &plan) == ORIEL_OK &&
                         oriel_plan_get_info(plan)->output.lengths[4] == 32;
    oriel_plan_destroy(plan);
    return planned ? 0 : 1;
}
