// Internal. A separable filter as several launches, through the workspace. A pass applies one
// vector, or the last two where that is quicker. Only the last pass has the output stage.
#ifndef ORIEL_DEVICE_CONV_FWD_FILTER_CONV_PASSES_H
#define ORIEL_DEVICE_CONV_FWD_FILTER_CONV_PASSES_H

#include <oriel/device/conv_fwd/lower.h>
#include <oriel/device/core/simplify.h>
#include <oriel/device/core/table.h>

namespace oriel {
namespace internal {

// A pass chooses among `Ordinary<Input, Epilogue>`, which take it as an ordinary filter along one
// axis, and `Separable<Input, Epilogue>`, which take it as it is.
template <template <class, class> class Ordinary, template <class, class> class Separable, class T,
          class Epilogue>
struct ConvPassesMethod : Method {
    typedef Summed<T> Result;
    typedef Activation<Real<T>> Plain;

    static void label(Label &name) { name.start<T, Epilogue>("conv_passes"); }

    static bool has_vectors(const oriel_problem &p, int begin, int end) {
        for (int a = begin; a < end; a++)
            if (p.has_vector[a])
                return true;
        return false;
    }

    // The vectors from axis `begin` up to `end`, applied to the results of those before them. The
    // first pass also takes the strides of the axes that have no vector.
    static oriel_problem part_of(const oriel_problem &p, int begin, int end) {
        const bool is_first = !has_vectors(p, 0, begin);
        oriel_problem part = p;
        for (int a = 0; a < ORIEL_AXES; a++) {
            const bool is_done = p.has_vector[a] ? a < begin : !is_first;
            part.has_vector[a] = p.has_vector[a] && a >= begin && a < end;
            if (is_done || p.has_vector[a] != part.has_vector[a])
                part.axis[a] = oriel_plain_axis(is_done ? p.axis[a].out : p.axis[a].in);
        }
        if (!is_first) {
            const oriel_problem earlier = part_of(p, 0, begin);
            part.dtype = p.result_dtype;
            part.input = earlier.output;
        }
        if (has_vectors(p, end, ORIEL_AXES)) {
            part.activation = ORIEL_ACTIVATION_NONE;
            part.has_scale = part.has_residual = false;
            part.output = oriel_packed_output(&part, oriel_is_channels_last(&p));
        }
        return part;
    }

    static oriel_problem as_ordinary(oriel_problem part) {
        for (int a = 0; a < ORIEL_AXES; a++) {
            part.weight.axis[a] = part.has_vector[a];
            part.has_vector[a] = false;
        }
        oriel_simplify_axes(&part, false);
        return part;
    }

    static const char *refusal(const oriel_problem &p) {
        const double ends = double(oriel_in_volume(&p)) + double(oriel_out_volume(&p));
        for (int a = 0; a < ORIEL_W; a++) {
            double volume = 1;
            for (int b = 0; b < ORIEL_AXES; b++)
                volume *= double(p.has_vector[b] && b > a ? p.axis[b].in : p.axis[b].out);
            if (volume > 4 * ends || volume * double(oriel_out_volumes(&p)) > 1e16)
                return "passes whose results are not far larger than the input and the output";
        }
        return refuse_huge(p);
    }

    struct Pass {
        oriel_problem problem;
        oriel_table table;
        int end; // the axis after its last
        double time;
    };

    template <template <class, class> class Rows>
    static Pass pass_by(const oriel_problem &p, int begin, int end, bool is_ordinary) {
        const oriel_table tables[2][2] = {
            {table_of<Rows<Result, Plain>>(), table_of<Rows<Result, Epilogue>>()},
            {table_of<Rows<T, Plain>>(), table_of<Rows<T, Epilogue>>()}};
        const bool is_first = !has_vectors(p, 0, begin), is_last = !has_vectors(p, end, ORIEL_AXES);
        const oriel_problem part = part_of(p, begin, end);
        Pass pass = {is_ordinary ? as_ordinary(part) : part, tables[is_first][is_last], end, 0};
        const oriel_bid bid = oriel_next_bid(&pass.table, &pass.problem, {0, -1});
        pass.time = bid.number < 0 ? INFINITY : bid.microseconds;
        return pass;
    }

    static Pass single_pass(const oriel_problem &p, int a) {
        const Pass ordinary = pass_by<Ordinary>(p, a, a + 1, true);
        const Pass separable = pass_by<Separable>(p, a, a + 1, false);
        return separable.time < ordinary.time ? separable : ordinary;
    }

    // Calls `visit` for each of the quickest passes, in order. To take all the vectors at once is
    // not this method's job.
    template <class Visit>
    static void for_each_pass(const oriel_problem &p, const Visit &visit) {
        for (int a = 0; a < ORIEL_AXES;) {
            if (!p.has_vector[a]) {
                a++;
                continue;
            }
            Pass pass = single_pass(p, a);
            if (a == ORIEL_H && p.has_vector[ORIEL_D] && p.has_vector[ORIEL_W]) {
                const Pass both = pass_by<Separable>(p, ORIEL_H, ORIEL_AXES, false);
                if (both.time < pass.time + single_pass(p, ORIEL_W).time)
                    pass = both;
            }
            visit(pass, a);
            a = pass.end;
        }
    }

    static double estimate(const oriel_problem &p) {
        double time = 0;
        for_each_pass(p, [&](const Pass &pass, int) { time += pass.time; });
        return time;
    }

    static void schedule(const oriel_problem &p, Schedule &schedule) {
        Routes where = schedule.routes();
        for_each_pass(p, [&](const Pass &pass, int a) {
            const bool is_last = !has_vectors(p, pass.end, ORIEL_AXES);
            where.of[ORIEL_BIAS] = is_last ? schedule.buffer(ORIEL_BIAS) : no_buffer();
            where.of[ORIEL_OUTPUT] =
                is_last ? schedule.buffer(ORIEL_OUTPUT)
                        : schedule.reserve(oriel_outputs(&pass.problem) * int64_t(sizeof(Result)));
            schedule.append_best(pass.table, pass.problem, where);

            where.of[ORIEL_INPUT] = where.of[ORIEL_OUTPUT];
            where.of[ORIEL_WEIGHT].offset += p.axis[a].window * int64_t(sizeof(Result));
        });
    }
};

} // namespace internal
} // namespace oriel

#endif
