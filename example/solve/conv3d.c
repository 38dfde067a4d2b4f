/* A drop-in 3D cross-correlation with no padding and stride 1, on row-major device buffers. The
 * output is (D - kD + 1) x (H - kH + 1) x (W - kW + 1), and is ready when the call returns. */
#include <oriel/oriel.h>
#include <stdio.h>

void solve(const float *input, const float *kernel, float *output, int D, int H, int W, int kD,
           int kH, int kW) {
    const oriel_conv_desc desc = {.input.lengths = {1, 1, D, H, W},
                                  .weight.lengths = {1, 1, kD, kH, kW}};
    oriel_buffers buffers = {.input = input, .weight = kernel, .output = output};
    oriel_plan *plan = NULL;
    if (oriel_plan_conv(&desc, &plan) == ORIEL_OK)
        buffers.workspace_bytes = oriel_plan_get_info(plan)->workspace_bytes;
    if (!plan || oriel_malloc(&buffers.workspace, buffers.workspace_bytes) ||
        oriel_run(plan, &buffers, NULL) || oriel_synchronize(NULL))
        fprintf(stderr, "solve (conv3d): %s\n", oriel_last_error());
    oriel_free(buffers.workspace);
    oriel_plan_destroy(plan);
}
