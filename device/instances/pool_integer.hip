#include <oriel/device/instances.h>
#include <oriel/device/internal/pool_table.h>

template <class T>
static oriel_instance_list minmax_instances(oriel_family family) {
    using namespace oriel;
    using namespace oriel::internal;
    switch (family) {
    case ORIEL_FAMILY_MINMAX:
        return instances_of<typename PoolTable<T, MinMax<>>::Rows>();
    case ORIEL_FAMILY_MINMAX_INDICES:
        return instances_of<typename PoolTable<T, MinMaxIndices<>>::Rows>();
    default:
        return {nullptr, 0};
    }
}

oriel_instance_list oriel_pool_integer(oriel_family family, oriel_dtype dtype) {
    switch (dtype) {
    case ORIEL_U8:
        return minmax_instances<uint8_t>(family);
    case ORIEL_I8:
        return minmax_instances<int8_t>(family);
    case ORIEL_U16:
        return minmax_instances<uint16_t>(family);
    default:
        return minmax_instances<int16_t>(family);
    }
}
