// The little of the CPUs' lowest layer that kernels name.
#pragma once

namespace ckernel {

// Kernels name the mailboxes in branches that they do not take.
enum ThreadId { BriscThreadId, UnpackThreadId, MathThreadId, PackThreadId };

KM_INLINE void mailbox_write(uint8_t, uint32_t) { km_lite::lacks(km_lite::mailboxes); }
KM_INLINE uint32_t mailbox_read(uint8_t) { return km_lite::lacks(km_lite::mailboxes), 0; }

// Here every load and store is over before the next begins.
template <class T> KM_INLINE T load_blocking(volatile T* pointer) { return *pointer; }

}  // namespace ckernel
