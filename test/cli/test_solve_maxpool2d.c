#include "support.h"

void solve(const float *input, float *output, int H, int W, int kH, int kW, int sH, int sW);

START_TEST(stride_of_the_window_tiles_the_image) {
    float *input = counting_on_device(16);
    float *output = counting_on_device(4);
    solve(input, output, 4, 4, 2, 2, 2, 2);
    expect_on_device(output, FLOATS(6, 8, 14, 16));
    oriel_free(input);
    oriel_free(output);
}
END_TEST

START_TEST(stride_of_one_overlaps_windows) {
    float *input = counting_on_device(9);
    float *output = counting_on_device(4);
    solve(input, output, 3, 3, 2, 2, 1, 1);
    expect_on_device(output, FLOATS(5, 6, 8, 9));
    oriel_free(input);
    oriel_free(output);
}
END_TEST

START_TEST(height_comes_before_width) {
    float *input = counting_on_device(12);
    float *output = counting_on_device(6);
    solve(input, output, 3, 4, 1, 2, 2, 1);
    expect_on_device(output, FLOATS(2, 3, 4, 10, 11, 12));
    oriel_free(input);
    oriel_free(output);
}
END_TEST

int main(void) {
    return RUN_TESTS("solve maxpool2d", stride_of_the_window_tiles_the_image,
                     stride_of_one_overlaps_windows, height_comes_before_width);
}
