/* The example programs, on an emulated device that fails. */
#include "support.h"

enum { MOST_CALLS = 100 };

static const char *const COMMANDS[] = {"pool3d_fwd 1 2 1 --shape 4,4,4 --indices i.npy",
                                       "conv2d_fwd 1 2 1 --shape 6,6"};

/* Fails the first call, then the second, and so on until the program gets through. A sanitizer that
 * finds a leak gives an exit status of its own. */
static void fail_each_call(const char *command, const char *variable, const char *cause) {
    for (int victim = 1; victim < MOST_CALLS; victim++) {
        char line[256];
        snprintf(line, sizeof line, "%s=%d %s --output y.npy >/dev/null; echo $?; ls -A; rm -f *",
                 variable, victim, command);
        const outcome *result = expect_exit(0, line);
        if (victim > 1 && result->out[0] == '0')
            return;
        ck_assert_msg(strcmp(result->out, "3\n") == 0, "'%s' printed %s", line, result->out);
        expect_text(result->err, cause);
    }
    ck_abort_msg("'%s' never succeeded", command);
}

START_TEST(any_failed_allocation_is_a_device_error_and_leaves_no_file) {
    enter_scratch_folder();
    for (int i = 0; i < LENGTH_OF(COMMANDS); i++)
        fail_each_call(COMMANDS[i], "ORIEL_CPU_FAIL_ALLOCATION", "out of memory");
}

START_TEST(any_failed_launch_is_a_device_error_and_leaves_no_file) {
    enter_scratch_folder();
    for (int i = 0; i < LENGTH_OF(COMMANDS); i++)
        fail_each_call(COMMANDS[i], "ORIEL_CPU_FAIL_LAUNCH", "launch failed");
}

START_TEST(missing_device_is_a_device_error) {
    enter_scratch_folder();
    expect_text(expect_exit(EXIT_DEVICE_ERROR, "ORIEL_CPU_DEVICES=0 pool3d_fwd")->err, "GPU");
}

int main(void) {
    return RUN_TESTS("device faults", any_failed_allocation_is_a_device_error_and_leaves_no_file,
                     any_failed_launch_is_a_device_error_and_leaves_no_file,
                     missing_device_is_a_device_error);
}
