// Ports, and reductions over a group. library/ports.py does the work, and says what each means.
#pragma once

#include <komorebi/device/km_worker.hpp>

namespace km {

constexpr uint32_t kBehindPort = 2;
constexpr uint32_t kReduceOwner = 0, kReduceTree = 1;

struct Arrival {
    uint32_t cb, pages, per = 1;
};

struct Group {
    uint32_t base, stride, size, rank;
};

KM_INLINE constexpr uint32_t slot_page(const Arrival& arrival, uint32_t slot) {
    return slot * arrival.per;
}

KM_INLINE Group group_of(const km_command_t& command, uint32_t me) {
    return {first(command), 1, count(command), me - first(command)};
}

KM_INLINE bool emit(
    km_lite::Mover&, const km_command_t&, const Arrival& at, uint32_t cb, uint32_t pages,
    uint32_t core, uint32_t port, uint32_t slot) {
    return km_lite::port_emit(at.cb, at.pages, at.per, cb, pages, core, port, slot);
}

KM_INLINE bool arrive(
    km_lite::Mover&, const km_command_t&, const Arrival& at, uint32_t port, uint32_t wanted) {
    return km_lite::port_arrive(at.cb, at.pages, at.per, port, wanted);
}

#define KM_REDUCTION at.cb, at.pages, at.per, group.base, group.stride, group.size, group.rank, form

KM_INLINE bool reduce_arrive(
    km_lite::Mover&, const km_command_t&, const Arrival& at, const Group& group, uint32_t form) {
    return km_lite::port_reduce_arrive(KM_REDUCTION);
}

template <class Combine>
KM_INLINE bool reduce(
    Compute&, const Arrival& at, const Group& group, uint32_t form, Combine&& combine) {
    constexpr uint32_t no_slot = -1, gave_up = -2;
    km_lite::port_reduce_begin(KM_REDUCTION);
    uint32_t slot;
    while ((slot = km_lite::port_reduce_next()) < gave_up) combine(slot);
    return slot == no_slot;
}

KM_INLINE bool reduce_emit(
    km_lite::Mover&, const km_command_t&, const Arrival& at, const Group& group, uint32_t form,
    uint32_t cb, uint32_t pages) {
    return km_lite::port_reduce_emit(KM_REDUCTION, cb, pages);
}

#undef KM_REDUCTION

KM_INLINE bool reduce_result(km_lite::Mover&, uint32_t cb, uint32_t pages) {
    return km_lite::port_reduce_result(cb, pages);
}

}  // namespace km
