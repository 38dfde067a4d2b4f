#include "support.h"

void solve(const float *input, const float *kernel, float *output, int H, int W, int kH, int kW);

START_TEST(kernel_is_not_flipped) {
    float *input = counting_on_device(9);
    float *kernel = on_device(FLOATS(1, 0, 0, -1));
    float *output = counting_on_device(4);
    solve(input, kernel, output, 3, 3, 2, 2);
    expect_on_device(output, FLOATS(-4, -4, -4, -4));
    oriel_free(input);
    oriel_free(kernel);
    oriel_free(output);
}
END_TEST

START_TEST(height_comes_before_width) {
    float *input = counting_on_device(6);
    float *kernel = on_device(FLOATS(1, 1));
    float *output = counting_on_device(4);
    solve(input, kernel, output, 2, 3, 1, 2);
    expect_on_device(output, FLOATS(3, 5, 9, 11));
    oriel_free(input);
    oriel_free(kernel);
    oriel_free(output);
}
END_TEST

START_TEST(kernel_larger_than_the_input_writes_nothing) {
    float *input = counting_on_device(2);
    float *kernel = on_device(FLOATS(1, 1, 1));
    float *output = counting_on_device(2);
    solve(input, kernel, output, 1, 2, 1, 3);
    expect_on_device(output, FLOATS(1, 2));
    oriel_free(input);
    oriel_free(kernel);
    oriel_free(output);
}
END_TEST

int main(void) {
    return RUN_TESTS("solve conv2d", kernel_is_not_flipped, height_comes_before_width,
                     kernel_larger_than_the_input_writes_nothing);
}
