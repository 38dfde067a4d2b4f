/* Internal to the compiled library. Its tables, and the functions that the files in instances/
 * define. */
#ifndef ORIEL_DEVICE_LIBRARY_INSTANCES_H
#define ORIEL_DEVICE_LIBRARY_INSTANCES_H

#include <oriel/device/pool_fwd/operation.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each list is empty for a reducer that the type does not have. */
oriel_instance_list oriel_pool_f32(oriel_reducer reducer);
oriel_instance_list oriel_pool_f16(oriel_reducer reducer);
oriel_instance_list oriel_pool_bf16(oriel_reducer reducer);
oriel_instance_list oriel_pool_f64(oriel_reducer reducer);
oriel_instance_list oriel_pool_u8(oriel_reducer reducer);
oriel_instance_list oriel_pool_i8(oriel_reducer reducer);
oriel_instance_list oriel_pool_u16(oriel_reducer reducer);
oriel_instance_list oriel_pool_i16(oriel_reducer reducer);
oriel_instance_list oriel_pool_i32(oriel_reducer reducer);

oriel_instance_list oriel_filter_f32(bool is_separable);
oriel_instance_list oriel_filter_f16(bool is_separable);
oriel_instance_list oriel_filter_bf16(bool is_separable);
oriel_instance_list oriel_filter_f64(bool is_separable);
oriel_instance_list oriel_filter_u8(bool is_separable);
oriel_instance_list oriel_filter_i8(bool is_separable);
oriel_instance_list oriel_filter_u16(bool is_separable);
oriel_instance_list oriel_filter_i16(bool is_separable);

oriel_instance_list oriel_dense_f32(void);
oriel_instance_list oriel_dense_f16(void);
oriel_instance_list oriel_dense_bf16(void);
oriel_instance_list oriel_dense_f64(void);
oriel_instance_list oriel_dense_tf32(void);

typedef enum oriel_gradient {
    ORIEL_POOL_GRADIENT,
    ORIEL_DATA_GRADIENT,
    ORIEL_WEIGHT_GRADIENT
} oriel_gradient;

oriel_instance_list oriel_backward_f32(oriel_gradient gradient);
oriel_instance_list oriel_backward_f16(oriel_gradient gradient);
oriel_instance_list oriel_backward_bf16(oriel_gradient gradient);
oriel_instance_list oriel_backward_f64(oriel_gradient gradient);

/* The other gradients of integer inputs read and write only f32. */
oriel_instance_list oriel_conv_bwd_weight_u8(void);
oriel_instance_list oriel_conv_bwd_weight_i8(void);
oriel_instance_list oriel_conv_bwd_weight_u16(void);
oriel_instance_list oriel_conv_bwd_weight_i16(void);

/* Takes a checked `norm` with no defaults left, and gives the runtime's error code. */
int oriel_launch_folding(const oriel_batch_norm *norm, void *scale, void *bias,
                         oriel_stream stream);

/* Whether the build was told to compile no kernels for this type. */
bool oriel_is_left_out(oriel_dtype dtype);

/* The compiled instances of each operation. Transposed convolution has the data gradient's. */
oriel_table oriel_pool_fwd_table(const oriel_problem *p);
oriel_table oriel_conv_fwd_table(const oriel_problem *p);
oriel_table oriel_pool_bwd_table(const oriel_problem *p);
oriel_table oriel_conv_bwd_data_table(const oriel_problem *p);
oriel_table oriel_conv_bwd_weight_table(const oriel_problem *p);

#ifdef __cplusplus
}
#endif

#endif
