// Internal. How a method writes its launches when planning:
//
//     Launch<MyParams> launch(schedule);
//     lower(p, launch.params.op, launch);                        // binds the operation's buffers
//     launch.bind(launch.params.sums, schedule.reserve(bytes));  // and this, part of the workspace
//     launch.add(my_kernel, blocks, threads, shared_bytes);
//
// Nothing here fails on the spot. A schedule that needs what the run or the device lacks is refused
// as a whole, and the plan takes another for such runs.
#ifndef ORIEL_DEVICE_CORE_SCHEDULE_H
#define ORIEL_DEVICE_CORE_SCHEDULE_H

#include <oriel/device/core/selection.h>
#include <oriel/grid/platform/platform.h>

namespace oriel {
namespace internal {

typedef oriel_address Address;
typedef oriel_routes Routes;

inline Address no_buffer() {
    return {ORIEL_NO_BUFFER, 0, 0};
}

inline Address advanced(Address address, int64_t bytes) {
    address.offset += bytes;
    return address;
}

class Schedule {
  public:
    Schedule(oriel_draft &written, const oriel_device_limits &limits)
        : draft(written), device(limits) {}

    // ---- What the run has. Each answer that a method asks for costs the plan one more schedule.

    bool has_workspace() { return holds(ORIEL_HAS_WORKSPACE); }
    bool has_packed_weight() { return makes_weights() || holds(ORIEL_HAS_PACKED_WEIGHT); }
    bool has_aligned_weight() {
        if (makes_weights())
            return is_aligned(buffer(ORIEL_WEIGHT));
        return buffer(ORIEL_WEIGHT).role == ORIEL_PACKED_WEIGHT || holds(ORIEL_HAS_ALIGNED_WEIGHT);
    }

    // `need` follows the words "which needs".
    void refuse(const char *need) { oriel_refuse(&draft, need); }

    // ---- Memory

    Address buffer(oriel_role role) const { return draft.routes.of[role]; }
    Routes routes() const { return draft.routes; }

    // Scratch in the workspace, aligned to a pack. It refuses a run that has no workspace.
    Address reserve(int64_t bytes) {
        if (!has_workspace())
            refuse("a workspace");
        return take(ORIEL_WORKSPACE, draft.schedule.scratch_bytes, bytes);
    }

    // Likewise for what `Launch::packs_weights` writes. A caller may pack once for many runs, so a
    // method that packs must do it in one way, and must serve those runs at any alignment.
    Address reserve_packed_weight(int64_t bytes) {
        if (makes_weights())
            return reserve(bytes);
        if (!has_packed_weight())
            refuse("a workspace or packed weights");
        return take(ORIEL_PACKED_WEIGHT, draft.schedule.packed_bytes, bytes);
    }

    // ---- Sequences

    // The launches of another method for a derived problem, whose buffers lie where `where` says.
    // Its `aligned` is worked out here.
    template <class Method>
    void append(const oriel_problem &derived, const Routes &where) {
        reroute(derived, where, [&](const oriel_problem &p) {
            refuse(Method::refusal(p));
            if (!draft.refusal)
                Method::schedule(p, *this);
        });
    }

    template <class Method>
    void append(const oriel_problem &derived, Address input, Address output) {
        append<Method>(derived, between(input, output));
    }

    // Likewise for the instance of a table that the selection rule takes.
    void append_best(const oriel_table &table, const oriel_problem &derived, const Routes &where) {
        reroute(derived, where, [&](const oriel_problem &p) {
            if (!draft.refusal && !oriel_select(&table, &p, &draft).instance)
                refuse("an instance for each of its passes");
        });
    }

    // What `write()` appends is as for a run that has no workspace.
    template <class Write>
    void without_workspace(const Write &write) {
        const unsigned conditions = draft.conditions;
        draft.conditions &= ~unsigned(ORIEL_HAS_WORKSPACE);
        write();
        draft.conditions = conditions;
    }

    // The routes of this problem, with another input and output.
    Routes between(Address input, Address output) const {
        Routes where = routes();
        where.of[ORIEL_INPUT] = input;
        where.of[ORIEL_OUTPUT] = output;
        return where;
    }

    // What `write()` appends is stored once, and queued `pieces` times.
    template <class Write>
    void repeat(int64_t pieces, const Write &write) {
        if (pieces == 1)
            return write();
        if (draft.is_repeating)
            return refuse("a sequence that repeats within another");
        const int first = draft.schedule.end;
        draft.is_repeating = true;
        write();
        draft.is_repeating = false;
        if (draft.store && draft.schedule.end > first) {
            draft.store->launches[first].sequence = draft.schedule.end - first;
            draft.store->launches[first].pieces = pieces;
        }
    }

    // Works through the batch `samples` at a time. `write(piece)` schedules the problem of one
    // piece: once for all the full pieces, and again for a shorter last one. They share the scratch
    // that it reserves.
    template <class Write>
    void in_pieces(const oriel_problem &p, int64_t samples, const Write &write) {
        const int64_t full = p.samples / samples, rest = p.samples % samples;
        size_t &scratch = draft.schedule.scratch_bytes;
        const size_t before = scratch;
        if (full > 0)
            repeat(full, [&] { write_piece(p, 0, samples, full > 1, write); });
        const size_t after_full = scratch;
        scratch = before;
        if (rest > 0)
            write_piece(p, full * samples, rest, false, write);
        scratch = scratch > after_full ? scratch : after_full;
    }

  private:
    friend class Bindings;
    oriel_draft &draft;
    const oriel_device_limits &device;

    bool holds(unsigned condition) {
        draft.consulted |= condition;
        return (draft.conditions & condition) != 0;
    }

    // The weights are in the workspace, so they are packed there too, at every run.
    bool makes_weights() const { return buffer(ORIEL_WEIGHT).role == ORIEL_WORKSPACE; }

    Address take(oriel_role role, size_t &used, int64_t bytes) {
        const int64_t start = oriel_round_up(int64_t(used), ORIEL_PACK_BYTES);
        if (bytes < 0 || bytes > ORIEL_SIZE_LIMIT - start)
            refuse("a workspace under 2^60 bytes");
        else
            used = size_t(start + bytes);
        return {role, start, 0};
    }

    bool is_aligned(const Address &address) {
        return (address.offset | address.step) % ORIEL_PACK_BYTES == 0 &&
               (address.role == ORIEL_WORKSPACE || holds(ORIEL_IS_ALIGNED));
    }

    // No kernel moves packs of any other tensor, so where that starts does not matter.
    static bool has_neighbours(const oriel_strides &s) {
        return s.sample == 1 || s.channel == 1 || s.axis[ORIEL_D] == 1 || s.axis[ORIEL_H] == 1 ||
               s.axis[ORIEL_W] == 1;
    }

    template <class Write>
    void reroute(oriel_problem p, const Routes &where, const Write &write) {
        const Routes outer = draft.routes;
        draft.routes = where;
        p.aligned = is_aligned(buffer(ORIEL_INPUT)) &&
                    (is_aligned(buffer(ORIEL_OUTPUT)) || !has_neighbours(p.output));
        write(p);
        draft.routes = outer;
    }

    template <class Write>
    void write_piece(oriel_problem p, int64_t first, int64_t samples, bool repeats,
                     const Write &write) {
        Routes where = routes();
        const auto move = [&](oriel_role role, oriel_strides &strides, oriel_dtype dtype) {
            const int64_t sample_bytes = strides.sample * int64_t(oriel_facts_of(dtype).bytes);
            where.of[role].offset += first * sample_bytes;
            where.of[role].step += repeats ? samples * sample_bytes : 0;
            if (samples == 1)
                strides.sample = 0;
        };
        move(ORIEL_INPUT, p.input, p.dtype);
        oriel_strides residual = p.output;
        move(ORIEL_RESIDUAL, residual, p.result_dtype);
        move(ORIEL_OUTPUT, p.output, p.result_dtype);
        move(ORIEL_INDICES, p.indices, p.index_dtype);
        p.samples = samples;
        reroute(p, where, write);
    }
};

// Says which fields of a kernel's parameters a run fills in. Every field that is named here must
// lie within the `params` of this Launch.
class Bindings {
  public:
    Schedule &schedule;

    // A later binding of a field takes the place of an earlier one.
    template <class Element>
    ORIEL_OUTLINED void bind(Element *&field, Address address) {
        if (launch.binding_count == most_bindings)
            return schedule.refuse("fewer pointers in a kernel's parameters");
        bindings[launch.binding_count++] = {offset_of(&field), address};
    }
    template <class Element>
    void bind(Element *&field, oriel_role role) {
        bind(field, schedule.buffer(role));
    }

    // The field takes the reducer or the epilogue that the caller passes to a run.
    template <class Functor>
    void bind_functor(Functor &field) {
        launch.functor_at = offset_of(&field);
        launch.functor_bytes = sizeof field;
    }

    // `oriel_pack_weight` queues this launch alone, and a run that is given the result skips it.
    void packs_weights() { launch.packs_weights = !schedule.makes_weights(); }

    // The kernel begins with `follow_previous_kernel`.
    void may_start_early() { launch.starts_early = true; }

    Bindings(const Bindings &) = delete;
    Bindings &operator=(const Bindings &) = delete;

  protected:
    oriel_launch launch;

    ORIEL_OUTLINED Bindings(Schedule &written, void *params)
        : schedule(written), launch(), start(static_cast<const char *>(params)), bindings() {}

    void store(const oriel_launch_size &size, size_t params_bytes, const void *hook,
               size_t hook_bytes) const {
        const size_t bound = launch.binding_count * sizeof(oriel_binding);
        const size_t head = launch.functor_at, tail = params_bytes - head - launch.functor_bytes;
        unsigned char *to = oriel_append_launch(&schedule.draft, launch, &size,
                                                bound + head + tail + hook_bytes, &schedule.device);
        if (!to)
            return;
        memcpy(to, bindings, bound);
        memcpy(to + bound, start, head);
        memcpy(to + bound + head, start + params_bytes - tail, tail);
        memcpy(to + bound + head + tail, hook, hook_bytes);
    }

    // Undoes `store` for one run, and gives the bytes of the hook.
    static const unsigned char *restore(const oriel_launch &launch, const unsigned char *stored,
                                        const oriel_call &call, void *params, size_t params_bytes) {
        const unsigned char *from = stored + launch.binding_count * sizeof(oriel_binding);
        const size_t head = launch.functor_at, tail = params_bytes - head - launch.functor_bytes;
        char *to = static_cast<char *>(params);
        memcpy(to, from, head);
        if (launch.functor_bytes > 0)
            memcpy(to + head, call.functor, launch.functor_bytes);
        memcpy(to + params_bytes - tail, from + head, tail);
        for (; stored < from; stored += sizeof(oriel_binding)) {
            oriel_binding binding;
            memcpy(&binding, stored, sizeof binding);
            const char *pointer = static_cast<const char *>(call.buffers[binding.address.role]);
            if (pointer)
                pointer += binding.address.offset + call.piece * binding.address.step;
            memcpy(to + binding.field, static_cast<const void *>(&pointer), sizeof pointer);
        }
        return from + head + tail;
    }

  private:
    static constexpr size_t most_bindings = 12;
    const char *start;
    oriel_binding bindings[most_bindings];

    size_t offset_of(const void *field) const {
        return size_t(static_cast<const char *>(field) - start);
    }
};

// A hook finishes what depends on a run's pointers, once they are in place. It is plain data, is
// called at every launch, and returns the runtime's error code.
struct NoHook {
    template <class Params>
    int operator()(Params &, int64_t /*piece*/) const {
        return 0;
    }
};

// One launch while its method fills it in.
template <class Params>
class Launch : public Bindings {
  public:
    Params params;

    explicit Launch(Schedule &written) : Bindings(written, &params), params() {}

    // Appends it to the schedule. It may then be changed, and added again.
    template <class Hook = NoHook>
    void add(void (*kernel)(Params), const oriel_launch_size &size, const Hook &hook = Hook()) {
        launch.queue = queue<Hook>;
        launch.kernel = reinterpret_cast<const void *>(kernel);
        store(size, sizeof params, &hook, __is_empty(Hook) ? 0 : sizeof hook);
    }

    template <class Hook = NoHook>
    void add(void (*kernel)(Params), int64_t blocks, int threads, int64_t shared_bytes,
             const Hook &hook = Hook()) {
        add(kernel, {{blocks, 1, 1}, {threads, 1, 1}, shared_bytes}, hook);
    }

  private:
    template <class Hook>
    static int queue(const oriel_launch *planned, const unsigned char *stored,
                     const oriel_call *call) {
        Params finished;
        Hook hook = {};
        stored = restore(*planned, stored, *call, &finished, sizeof finished);
        memcpy(static_cast<void *>(&hook), stored, __is_empty(Hook) ? 0 : sizeof hook);
        if (const int error = hook(finished, call->piece))
            return error;
        const unsigned *grid = planned->grid, *block = planned->block;
        return internal::launch(
            reinterpret_cast<void (*)(Params)>(const_cast<void *>(planned->kernel)),
            dim3(grid[0], grid[1], grid[2]), dim3(block[0], block[1], block[2]),
            size_t(planned->shared_bytes), call->stream, finished, planned->starts_early);
    }
};

} // namespace internal
} // namespace oriel

#endif
