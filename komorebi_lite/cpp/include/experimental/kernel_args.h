// Arguments, buffers and tensors by name. metal/bindings.py writes the names.
#pragma once

#define TT_KERNEL static FORCE_INLINE

namespace experimental {

struct RuntimeArg {
    uint32_t index;
};
struct CommonArg {
    uint32_t index;
};
struct CompileArg {
    uint32_t word;
};

KM_INLINE uint32_t get_arg(RuntimeArg arg) { return get_arg_val<uint32_t>(arg.index); }
KM_INLINE uint32_t get_arg(CommonArg arg) { return get_common_arg_val<uint32_t>(arg.index); }
KM_INLINE constexpr uint32_t get_arg(CompileArg arg) { return arg.word; }

}  // namespace experimental

namespace args {}
namespace dfb {}
namespace sem {}
namespace tensor {}

#ifdef KM_BINDINGS
KM_BINDINGS
#endif
