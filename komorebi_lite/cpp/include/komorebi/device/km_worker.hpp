// The three roles, and the loop over commands.
#pragma once

#ifdef KM_ROLE_COMPUTE
#include <api/compute/common.h>
#else
#include <api/dataflow/dataflow_api.h>
#endif

namespace km_lite {

struct Role {
    KM_INLINE Role() {}

    const uint32_t km_core = km_lite::me();

    KM_INLINE uint32_t me() const { return km_core; }
    KM_INLINE uint32_t arg(uint32_t index) const { return km_lite::arg(index); }

    template <class Body> KM_INLINE void run(Body&& body) {
        for (km_command_t command; next_command(&command);) body(command);
    }
};

struct Mover : Role {
    KM_INLINE Mover() {}

    KM_INLINE uint64_t core_noc(uint32_t core, uint32_t l1_address) const {
        return km_lite::core_noc(core, l1_address);
    }
};

// Asking for the next command is what reports the last one.
template <class Body> KM_INLINE void run_while_true(Body& body) {
    km_command_t command;
    constexpr bool returns = !__is_void(decltype(body(command)));
    static_assert(returns, "a writer's body must return true, to report the command as done");
    if constexpr (returns) {
        while (next_command(&command) && body(command)) {}
    }
}

}  // namespace km_lite

namespace km {

struct Reader : km_lite::Mover {
#ifdef KM_ROLE_READER
    KM_INLINE Reader() {}
#else
    Reader() __attribute__((unavailable("this kernel was not given to the program as its reader")));
#endif

    KM_INLINE bool reserve(uint32_t buffer, uint32_t pages) {
        return km_lite::reserve(buffer, pages);
    }
};

struct Compute : km_lite::Role {
#ifdef KM_ROLE_COMPUTE
    KM_INLINE Compute() {}
#else
    Compute() __attribute__((unavailable("this kernel was not given to the program as compute")));
#endif

    KM_INLINE bool reserve_back(uint32_t buffer, uint32_t pages) {
        return km_lite::reserve_back(buffer, pages);
    }
    KM_INLINE bool wait_front(uint32_t buffer, uint32_t pages, uint32_t times = 1) {
        return km_lite::wait_front(buffer, pages, times);
    }
};

struct Writer : km_lite::Mover {
#ifdef KM_ROLE_WRITER
    KM_INLINE Writer() {}
#else
    Writer() __attribute__((unavailable("this kernel was not given to the program as its writer")));
#endif

    KM_INLINE bool wait_front(uint32_t buffer, uint32_t pages, uint32_t times = 1) {
        return km_lite::wait_front(buffer, pages, times);
    }
    KM_INLINE void result(uint32_t word) { km_lite::result(word); }

    template <class Body> KM_INLINE void run(Body&& body) { km_lite::run_while_true(body); }
};

KM_INLINE uint32_t handler(const km_command_t& command) { return command.km_handler; }
KM_INLINE uint32_t first(const km_command_t& command) { return command.km_first; }
KM_INLINE uint32_t count(const km_command_t& command) { return command.km_count; }

KM_INLINE volatile uint32_t* l1(uint32_t address) {
    return reinterpret_cast<volatile uint32_t*>(address);
}

struct Partition {
    uint32_t start, len;
};

KM_INLINE constexpr Partition partition(uint32_t items, uint32_t rank, uint32_t count) {
    const uint32_t share = items / count, extra = items % count;
    return {rank * share + (rank < extra ? rank : extra), share + (rank < extra)};
}

}  // namespace km
