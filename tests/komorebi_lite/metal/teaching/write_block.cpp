// Tiles from buffer 16. Its arguments: the address, the first tile, rows, columns and a row's tiles.
#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    constexpr uint32_t out = tt::CBIndex::c_16, bytes = get_tile_size(out);
    const auto tiles = TensorAccessor(TensorAccessorArgs<0>(), get_arg_val<uint32_t>(0), bytes);
    const uint32_t columns = get_arg_val<uint32_t>(3);
    for (uint32_t row = 0; row < get_arg_val<uint32_t>(2); ++row) {
        cb_wait_front(out, columns);
        const uint32_t first = get_arg_val<uint32_t>(1) + row * get_arg_val<uint32_t>(4);
        for (uint32_t n = 0; n < columns; ++n) {
            noc_async_write_tile(first + n, tiles, get_read_ptr(out) + n * bytes);
        }
        noc_async_write_barrier();
        cb_pop_front(out, columns);
    }
}
