// A typed address in this core's L1.
#pragma once

template <class T, class Address = uintptr_t> class CoreLocalMem {
    Address address;

public:
    KM_INLINE CoreLocalMem(Address address) : address(address) {}
    KM_INLINE CoreLocalMem(T* pointer) : address((uintptr_t)pointer) {}

    KM_INLINE Address get_address() const { return address; }
    KM_INLINE T* get_unsafe_ptr() const { return (T*)(uintptr_t)address; }
    KM_INLINE T& operator[](uint32_t index) const { return get_unsafe_ptr()[index]; }
    KM_INLINE T& operator*() const { return *get_unsafe_ptr(); }
    KM_INLINE T* operator->() const { return get_unsafe_ptr(); }
    KM_INLINE explicit operator bool() const { return address; }

    KM_INLINE CoreLocalMem operator+(ptrdiff_t count) const { return get_unsafe_ptr() + count; }
    KM_INLINE CoreLocalMem operator-(ptrdiff_t count) const { return get_unsafe_ptr() - count; }
    KM_INLINE ptrdiff_t operator-(CoreLocalMem other) const { return get_unsafe_ptr() - other.get_unsafe_ptr(); }
    KM_INLINE CoreLocalMem& operator+=(ptrdiff_t count) { return *this = *this + count; }
    KM_INLINE CoreLocalMem& operator-=(ptrdiff_t count) { return *this = *this - count; }
    KM_INLINE CoreLocalMem& operator++() { return *this += 1; }
    KM_INLINE CoreLocalMem& operator--() { return *this -= 1; }
    KM_INLINE CoreLocalMem operator++(int) { return ++*this - 1; }
    KM_INLINE CoreLocalMem operator--(int) { return --*this + 1; }
    KM_INLINE bool operator==(const CoreLocalMem& other) const { return address == other.address; }
    KM_INLINE bool operator<(const CoreLocalMem& other) const { return address < other.address; }
};

namespace experimental {
using ::CoreLocalMem;
}
