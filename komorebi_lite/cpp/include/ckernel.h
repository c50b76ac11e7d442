// Kernels name the mailboxes in branches that they do not take, so the names must be there.
#pragma once

namespace ckernel {

enum ThreadId { BriscThreadId, UnpackThreadId, MathThreadId, PackThreadId };

KM_INLINE void mailbox_write(uint8_t, uint32_t) { km_lite::lacks(km_lite::mailboxes); }
KM_INLINE uint32_t mailbox_read(uint8_t) { return km_lite::lacks(km_lite::mailboxes), 0; }

}  // namespace ckernel
