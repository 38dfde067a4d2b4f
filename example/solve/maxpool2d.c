/* A drop-in 2D max pooling with no padding, on row-major device buffers. The output is
 * ((H - kH) / sH + 1) x ((W - kW) / sW + 1), and is ready when the call returns. */
#include <oriel/oriel.h>
#include <stdio.h>

void solve(const float *input, float *output, int H, int W, int kH, int kW, int sH, int sW) {
    const oriel_pool_desc desc = {
        .spatial_axes = 2, .input.lengths = {1, 1, H, W}, .window = {kH, kW}, .stride = {sH, sW}};
    const oriel_buffers buffers = {.input = input, .output = output};
    oriel_plan *plan = NULL;
    if (oriel_plan_pool(&desc, &plan) || oriel_run(plan, &buffers, NULL) || oriel_synchronize(NULL))
        fprintf(stderr, "solve (maxpool2d): %s\n", oriel_last_error());
    oriel_plan_destroy(plan);
}
