/* The programs for gradients, and the forward ones' options for training, run as a user runs them.
 */
#include "support.h"

#include "reference/matrix_unit.h"

static void save_bytes(const char *path, const char *type, int count, const char *values) {
    char header[128];
    snprintf(header, sizeof header, "{'descr': '|%s', 'fortran_order': False, 'shape': (1, %d)}",
             type, count);
    const bytes file = npy_bytes(1, header, values, (size_t)count);
    write_file(path, file.data, file.size);
}

START_TEST(each_program_verifies_and_times_its_twins_problem) {
    static const char *const runs[][2] = {
        {"pool3d_bwd", "data gradient of max pooling, f32, channels first, input 2,32,30,30,30"},
        {"maxpool2d_bwd", "input 1,1,512,512 -> output 1,1,256,256"},
        {"conv3d_bwd_data --shape 8,9,10", "data gradient of convolution"},
        {"conv3d_bwd_weight --shape 8,9,10", "input 1,1,8,9,10 -> output 1,1,6,7,8"},
        {"conv2d_bwd_data", "input 1,1,512,512 -> output 1,1,510,510"},
        {"conv2d_bwd_weight", "weight gradient of convolution"}};
    enter_scratch_folder();
    for (int i = 0; i < LENGTH_OF(runs); i++) {
        char command[128];
        snprintf(command, sizeof command, "%s 1 2 1", runs[i][0]);
        expect_text(expect_success(command, runs[i][1])->out, "passed\nPerf: ");
    }
}
END_TEST

START_TEST(forward_options_reach_a_gradient) {
    enter_scratch_folder();
    expect_success(
        "pool3d_bwd --shape 2,3,7,8,9 --op avg --window 3,2,3 --stride 2 --pad 1 "
        "--pad-after 0,1,2 --dilation 1,2,1 --ceil --count-pad --dtype f16 --layout last",
        "avg pooling, f16, channels last, input 2,3,7,8,9 -> output 2,3,4,5,5");
    expect_success("conv3d_bwd_data --shape 2,4,5,6,7 --out-channels 6 --groups 2 --pad same "
                   "--stride 2 --boundary reflect --dtype bf16 --layout last",
                   "pad 1,0,1 pad-after 1,1,1 groups 2 boundary reflect");
    expect_success("conv2d_bwd_weight --shape 2,3,6,7 --groups 3 --pad 1 --pad-value 9 --dtype u8",
                   "u8, channels first");
}
END_TEST

START_TEST(gradient_of_a_max_follows_the_input_or_the_saved_indices) {
    enter_scratch_folder();
    save_floats("x.npy", "1,5", FLOATS(1, 5, 2, 4, 3));
    save_floats("dy.npy", "1,5", FLOATS(1, 2, 3, 4, 5));
#define ROW "--window 1,3 --stride 1 --pad 0,1 "
    expect_success("maxpool2d_bwd " ROW "--input x.npy --grad dy.npy --output dx.npy",
                   "indices u8");
    expect_file("dx.npy", "float32", "1,5", FLOATS(0, 6, 0, 9, 0));

    expect_success("maxpool2d_fwd " ROW "--input x.npy --indices taps.npy --index-dtype narrowest",
                   " indices u8\n");
    expect_file("taps.npy", "uint8", "1,5", FLOATS(2, 1, 0, 1, 0));
    expect_success("maxpool2d_fwd " ROW "--input x.npy --indices places.npy", " indices\n");
    expect_exit(0,
                "for indices in taps places; do maxpool2d_bwd " ROW "--shape 1,5 --grad dy.npy "
                "--indices $indices.npy --output again.npy && cmp again.npy dx.npy || exit; done");
    expect_success("maxpool2d_bwd " ROW
                   "--shape 1,5 --grad dy.npy --indices places.npy --unpool --output y.npy",
                   "unpool");
    expect_file("y.npy", "float32", "1,5", FLOATS(0, 3, 0, 5, 0));
}
END_TEST

START_TEST(narrowest_indices_are_compact_where_they_may_be) {
    enter_scratch_folder();
    expect_success("maxpool2d_bwd --shape 16,17 --window 15,17", "indices u8");
    expect_success("maxpool2d_bwd --shape 16,17 --window 16", "indices u16");
    expect_success("maxpool2d_bwd --shape 6,6 --pad 1 --boundary wrap", "indices i32");
    expect_success("maxpool2d_bwd --shape 6,6 --adaptive 4", "indices i32");
    expect_refusal("maxpool2d_bwd --shape 16,17 --window 16 --index-dtype u8", "255 taps");
}
END_TEST

START_TEST(convolution_gives_the_gradients_of_data_weights_and_bias) {
    enter_scratch_folder();
    save_floats("x.npy", "1,4", FLOATS(1, 2, 3, 4));
    save_floats("w.npy", "1,3", FLOATS(1, 2, 3));
#define LAYER "--input x.npy --weight w.npy --pad 0,1 --boundary wrap --grad x.npy "
    expect_success("conv2d_bwd_data " LAYER "--output dx.npy", "boundary wrap");
    expect_file("dx.npy", "float32", "1,4", FLOATS(16, 10, 16, 18));
    expect_success("conv2d_bwd_weight " LAYER "--output dw.npy --bias-grad db.npy --dtype f16",
                   "bias-grad");
    expect_file("dw.npy", "float16", "1,3", FLOATS(24, 30, 24));
    expect_file("db.npy", "float16", "1", FLOATS(10));
    expect_success("conv2d_bwd_weight " LAYER "--output dw.npy --bias-grad db.npy --dtype f16 "
                   "--output-dtype f32",
                   "output-dtype f32");
    expect_file("dw.npy", "float32", "1,3", FLOATS(24, 30, 24));
    expect_file("db.npy", "float32", "1", FLOATS(10));
}
END_TEST

START_TEST(gradients_keep_the_axes_of_their_files_whatever_the_layout) {
    enter_scratch_folder();
    save_floats("x.npy", "1,3,2", FLOATS(1, 4, 2, 5, 3, 6));
    save_floats("w.npy", "2,2,1,2", FLOATS(1, 0, 0, 0, 0, 1, 2, 0));
    save_floats("dy.npy", "1,2,2", FLOATS(1, 10, 2, 20));
#define PHOTO "--input x.npy --axes HWC --weight w.npy --grad dy.npy --layout last "
    expect_success("conv2d_bwd_data " PHOTO "--output dx.npy", "channels last");
    expect_file("dx.npy", "float32", "1,3,2", FLOATS(1, 20, 12, 40, 20, 0));
    expect_success("conv2d_bwd_weight " PHOTO "--output dw.npy", "channels last");
    expect_file("dw.npy", "float32", "2,2,1,2", FLOATS(5, 8, 14, 17, 50, 80, 140, 170));
}
END_TEST

START_TEST(weights_of_an_empty_batch_have_a_gradient_of_zero) {
    enter_scratch_folder();
    expect_success("conv2d_bwd_weight 1 2 1 --shape 0,1,4,4 --window 1,2 --output dw.npy "
                   "--bias-grad db.npy",
                   "Perf");
    expect_file("dw.npy", "float32", "1,1,1,2", FLOATS(0, 0));
    expect_file("db.npy", "float32", "1", FLOATS(0));
    expect_success("maxpool2d_bwd 1 2 1 --shape 0,2,4,4 --output dx.npy", "Perf");
    expect_file("dx.npy", "float32", "0,2,4,4", NULL, 0);
}
END_TEST

START_TEST(transposed_convolution_takes_pytorchs_weights_and_output_padding) {
    enter_scratch_folder();
    save_floats("x.npy", "1,6", FLOATS(1, 1, 1, 1, 1, 1));
    save_floats("w.npy", "1,3", FLOATS(1, 1, 1));
    expect_success("conv2d_fwd --transposed --input x.npy --weight w.npy --stride 1,2 --pad 0,1 "
                   "--dilation 1,2 --output-padding 0,1 --output y.npy",
                   "transposed convolution");
    expect_file("y.npy", "float32", "1,14", FLOATS(0, 2, 0, 3, 0, 3, 0, 3, 0, 3, 0, 2, 0, 1));

    save_floats("x.npy", "1,2,1,1", FLOATS(1, 10));
    save_floats("w.npy", "2,3,1,1", FLOATS(1, 2, 3, 4, 5, 6));
    save_floats("b.npy", "3", FLOATS(100, -100, 0));
    expect_success("conv2d_fwd --input x.npy --weight w.npy --bias b.npy --activation relu "
                   "--transposed --output y.npy",
                   "output 1,3,1,1");
    expect_file("y.npy", "float32", "1,3,1,1", FLOATS(141, 0, 63));
    expect_success("conv3d_fwd 1 2 1 --transposed --shape 2,4,2,3,4 --out-channels 6 --groups 2 "
                   "--window 2 --stride 2 --dtype f16 --layout last",
                   "output 2,6,4,6,8");
}
END_TEST

START_TEST(adaptive_pooling_fits_its_windows_both_ways) {
    enter_scratch_folder();
    save_floats("x.npy", "1,5", FLOATS(6, 12, 18, 24, 30));
    expect_success("maxpool2d_fwd 1 2 1 --op avg --adaptive 0,3 --input x.npy --output y.npy",
                   "adaptive 1,3");
    expect_file("y.npy", "float32", "1,3", FLOATS(9, 18, 27));
    save_floats("dy.npy", "1,3", FLOATS(6, 12, 18));
    expect_success(
        "maxpool2d_bwd --op avg --adaptive 0,3 --shape 1,5 --grad dy.npy --output dx.npy",
        "adaptive avg");
    expect_file("dx.npy", "float32", "1,5", FLOATS(3, 7, 4, 13, 9));
    expect_refusal("large_volume pool --adaptive 2 --input x.npy --output y.npy", "a single call");
}
END_TEST

/* In a smaller layer, an exact kernel may be the quickest. */
START_TEST(tf32_changes_every_dense_pass_within_the_references_allowance) {
    const char *const programs[] = {"conv2d_fwd", "conv2d_fwd --transposed", "conv2d_bwd_data",
                                    "conv2d_bwd_weight"};
    enter_scratch_folder();
    for (int i = 0; i < LENGTH_OF(programs); i++) {
        char command[256];
        snprintf(
            command, sizeof command,
            "for math in exact tf32; do %s --shape 1,64,16,16 --window 1 --math $math --output "
            "$math.npy || exit; done",
            programs[i]);
        expect_success(command, "math tf32");
        expect_exit(ref_current_matrix_unit().has_tf32 ? 1 : 0, "cmp -s exact.npy tf32.npy");
    }
    expect_refusal("conv2d_bwd_data --scale generated", "--scale: this option is for convolution");
    expect_refusal("conv2d_bwd_weight --residual generated", "--residual: this option is for");
    expect_refusal("maxpool2d_fwd --math tf32", "--math: this option is for convolution");
}
END_TEST

START_TEST(bad_input_is_refused_with_its_cause_and_changes_no_file) {
    enter_scratch_folder();
    save_floats("dy.npy", "1,3", FLOATS(1, 2, 3));
    save_floats("old.npy", "1", FLOATS(7));
    save_bytes("taps.npy", "u1", 3, "\0\1\4");
    save_bytes("signed.npy", "i1", 3, "\0\0\0");
#define OLD " --output old.npy"
    expect_refusal("maxpool2d_bwd --shape 4,6 --grad dy.npy" OLD,
                   "dy.npy: the shape of the gradient is (1,3), but the forward output has (2,3)");
    expect_refusal("conv3d_bwd_weight --shape 1,2,4,4,4 --grad dy.npy" OLD,
                   "is (1,3), but the forward output has (1,2,2,2,2)");
    expect_refusal("conv2d_bwd_data --grad dy.npy" OLD, "no --shape or --input");
    expect_refusal("conv2d_bwd_data --shape 4,4 --window 19 --grad dy.npy" OLD, "19");
    expect_refusal("maxpool2d_bwd --shape 4,6 --indices taps.npy" OLD, "the indices is (1,3)");
    expect_refusal("maxpool2d_bwd --shape 2,6 --indices taps.npy" OLD,
                   "the index 4, but the window has only 4 taps");
    expect_refusal("maxpool2d_bwd --shape 2,6 --indices taps.npy --index-dtype i32" OLD,
                   "--index-dtype is i32, but taps.npy has u8");
    expect_refusal("maxpool2d_bwd --shape 2,6 --indices signed.npy" OLD, "holds int8");
    expect_refusal("maxpool2d_bwd --shape 2,6 --indices dy.npy" OLD, "holds float32");
    expect_refusal("maxpool2d_bwd --dtype u8" OLD, "u8");
    expect_refusal("maxpool2d_bwd --op avg --unpool" OLD, "unpool");
    expect_refusal("conv2d_bwd_weight --output-dtype f16" OLD, "f16");
    expect_refusal("conv2d_bwd_weight --bias-grad db.nii" OLD, "name a .npy file");
    expect_refusal("conv2d_bwd_weight --bias-grad missing/db.npy" OLD, "missing/db.npy");
    expect_refusal("conv2d_bwd_weight --bias-grad ./old.npy" OLD, "same file");
    expect_refusal("conv2d_fwd --transposed --pad same" OLD, "--pad same");
    expect_refusal("conv2d_fwd --transposed --stride 2 --output-padding 17" OLD, "17");
    expect_refusal("conv2d_fwd --transposed --shape 1,2,4,4 --groups 2 --out-channels 3" OLD,
                   "3 output channels");
    expect_file("old.npy", "float32", "1", FLOATS(7));
    expect_folder("dy.npy\nold.npy\nsigned.npy\ntaps.npy\n");
}
END_TEST

int main(void) {
    return RUN_TESTS("training", each_program_verifies_and_times_its_twins_problem,
                     forward_options_reach_a_gradient,
                     gradient_of_a_max_follows_the_input_or_the_saved_indices,
                     narrowest_indices_are_compact_where_they_may_be,
                     convolution_gives_the_gradients_of_data_weights_and_bias,
                     gradients_keep_the_axes_of_their_files_whatever_the_layout,
                     weights_of_an_empty_batch_have_a_gradient_of_zero,
                     transposed_convolution_takes_pytorchs_weights_and_output_padding,
                     adaptive_pooling_fits_its_windows_both_ways,
                     tf32_changes_every_dense_pass_within_the_references_allowance,
                     bad_input_is_refused_with_its_cause_and_changes_no_file);
}
