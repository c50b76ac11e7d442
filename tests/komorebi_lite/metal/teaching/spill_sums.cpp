// A block of 2 x 2 tiles, a row at a time. Between steps of K the sums lie in buffer 24.
#include "api/compute/matmul.h"
#include "api/compute/tile_move_copy.h"

void kernel_main() {
    constexpr uint32_t steps = get_compile_time_arg_val(0);
    compute_kernel_hw_startup<SrcOrder::Reverse>(tt::CBIndex::c_0, tt::CBIndex::c_1, tt::CBIndex::c_16);
    matmul_init(0, 1);
    for (uint32_t step = 0; step < steps; ++step) {
        cb_wait_front(0, 2);
        cb_wait_front(1, 2);
        for (uint32_t row = 0; row < 2; ++row) {
            acquire_dst();
            if (step) {
                copy_tile_to_dst_init_short_with_dt(1, 24);
                cb_wait_front(24, 2);
                copy_block(24, 0, 0, 2);
                cb_pop_front(24, 2);
                reconfig_data_format<SrcOrder::Reverse>(0, 0, 24, 1);
                matmul_init(0, 1);
            }
            for (uint32_t column = 0; column < 2; ++column) matmul_tiles(0, 1, row, column, column);
            const uint32_t to = step + 1 < steps ? 24 : 16;
            if (to == 24 && !step) cb_reserve_back(16, 2 * row + 2);
            cb_reserve_back(to, 2);
            pack_block(0, to, 2);
            cb_push_back(to, 2);
            release_dst();
        }
        cb_pop_front(0, 2);
        cb_pop_front(1, 2);
    }
}
