// One tile of each input, into buffers 0 and 1.
#include "api/dataflow/dataflow_api.h"

void kernel_main() {
    for (uint32_t cb : (uint32_t[]){tt::CBIndex::c_0, tt::CBIndex::c_1}) {
        const InterleavedAddrGenFast<true> tiles = {
            .bank_base_address = get_arg_val<uint32_t>(cb),
            .page_size = get_tile_size(cb),
            .data_format = get_dataformat(cb)};
        const uint32_t place = get_write_ptr(cb);
        cb_reserve_back(cb, 1);
        noc_async_read_tile(0, tiles, place);
        noc_async_read_barrier();
        cb_push_back(cb, 1);
    }
}
