#include <oriel/device/instances.h>
#include <oriel/device/internal/conv_table.h>

oriel_instance_list oriel_conv_bf16(void) {
    return oriel::internal::conv_instances<oriel::bf16>();
}
