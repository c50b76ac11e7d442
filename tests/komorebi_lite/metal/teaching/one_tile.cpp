// The host's defines give the steps. Like tt-metal's first example, it reserves nothing.
#include <cstdint>
#include "api/compute/bcast.h"
#include "api/compute/eltwise_binary.h"
#include "api/compute/eltwise_unary/eltwise_unary.h"
#include "api/compute/eltwise_unary/sfpu_split_includes.h"
#include "api/compute/pack_untilize.h"
#include "api/compute/tilize.h"
#include "api/compute/transpose_wh.h"
#include "api/debug/dprint.h"

void kernel_main() {
    constexpr auto a = tt::CBIndex::c_0, b = tt::CBIndex::c_1, out = tt::CBIndex::c_16;
    DPRINT_MATH(DPRINT << "older" << ENDL());
    DPRINT_PACK("{}\n", "newer");
    cb_wait_front(a, 1);
    cb_wait_front(b, 1);
    SET_UP;
#ifdef STEPS
    acquire_dst();
    STEPS;
    pack_block(0, out, 1);
    release_dst();
#endif
    cb_pop_front(a, 1);
    cb_pop_front(b, 1);
    cb_push_back(out, 1);
}
