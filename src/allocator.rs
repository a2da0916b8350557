//! The allocator, for librdkafka too. Only the binary includes this file.

#![allow(unsafe_code)]

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ARENA_KIB: std::ffi::c_long = 32 << 10;

/// In an arena of the default gigabyte each thread starts at a place of its own, so a read's memory would grow with
/// the number of brokers. The first arena is made before `main` begins.
extern "C" fn keep_arenas_small() {
    mimalloc::option_set(mimalloc::sys::mi_option_arena_reserve, ARENA_KIB);
}

// SAFETY: the function only stores a number, which needs nothing of Rust's runtime.
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[used]
static BEFORE_MAIN: extern "C" fn() = keep_arenas_small;
