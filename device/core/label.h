// Internal. The names of types and of instances.
#ifndef ORIEL_DEVICE_CORE_LABEL_H
#define ORIEL_DEVICE_CORE_LABEL_H

#include <oriel/device/core/instance.h>
#include <oriel/grid/common/element.h>

namespace oriel {
namespace internal {

// clang-format off
constexpr oriel_dtype dtype_of(const float *) { return ORIEL_F32; }
constexpr oriel_dtype dtype_of(const tf32 *) { return ORIEL_F32; }
constexpr oriel_dtype dtype_of(const f16 *) { return ORIEL_F16; }
constexpr oriel_dtype dtype_of(const bf16 *) { return ORIEL_BF16; }
constexpr oriel_dtype dtype_of(const double *) { return ORIEL_F64; }
constexpr oriel_dtype dtype_of(const uint8_t *) { return ORIEL_U8; }
constexpr oriel_dtype dtype_of(const int8_t *) { return ORIEL_I8; }
constexpr oriel_dtype dtype_of(const uint16_t *) { return ORIEL_U16; }
constexpr oriel_dtype dtype_of(const int16_t *) { return ORIEL_I16; }
constexpr oriel_dtype dtype_of(const int32_t *) { return ORIEL_I32; }
// clang-format on

// The part of an instance's name that tells its reducer or epilogue. An operation specialises this
// for its built-in ones.
template <class Functor>
struct FunctorLabel {
    static const char *text() { return "_custom"; }
};
template <>
struct FunctorLabel<void> {
    static const char *text() { return ""; }
};

// Builds a name such as "pool_march_f16_minmax_k3s2p1_4x2_pack8".
class Label {
  public:
    explicit Label(oriel_instance &instance) : text(instance.name), room(sizeof instance.name) {}

    template <class T, class Functor = void>
    Label &start(const char *method) {
        const oriel_dtype dtype = dtype_of(static_cast<const T *>(nullptr));
        add(method).add("_").add(is_tf32(T()) ? "tf32" : oriel_facts_of(dtype).name);
        return add(FunctorLabel<Functor>::text());
    }
    ORIEL_OUTLINED Label &add(const char *word) {
        return advance(snprintf(text, room, "%s", word));
    }
    ORIEL_OUTLINED Label &add(const char *word, int number) {
        return advance(snprintf(text, room, "%s%d", word, number));
    }

  private:
    Label &advance(int length) {
        const size_t used = least(size_t(length), room - 1);
        text += used;
        room -= used;
        return *this;
    }
    char *text;
    size_t room;
};

} // namespace internal
} // namespace oriel

#endif
