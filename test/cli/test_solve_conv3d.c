#include "support.h"

void solve(const float *input, const float *kernel, float *output, int D, int H, int W, int kD,
           int kH, int kW);

START_TEST(kernel_the_size_of_the_input_gives_one_value) {
    float *input = counting_on_device(8);
    float *kernel = on_device(FLOATS(1, 0, 0, 1, 0, 1, 1, 0));
    float *output = counting_on_device(1);
    solve(input, kernel, output, 2, 2, 2, 2, 2, 2);
    expect_on_device(output, FLOATS(18));
    oriel_free(input);
    oriel_free(kernel);
    oriel_free(output);
}
END_TEST

START_TEST(flat_kernel_filters_each_slice) {
    float *input = counting_on_device(18);
    float *kernel = on_device(FLOATS(1, 1, 1, 1));
    float *output = counting_on_device(8);
    solve(input, kernel, output, 2, 3, 3, 1, 2, 2);
    expect_on_device(output, FLOATS(12, 16, 24, 28, 48, 52, 60, 64));
    oriel_free(input);
    oriel_free(kernel);
    oriel_free(output);
}
END_TEST

int main(void) {
    return RUN_TESTS("solve conv3d", kernel_the_size_of_the_input_gives_one_value,
                     flat_kernel_filters_each_slice);
}
