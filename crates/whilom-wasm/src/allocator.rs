//! The standard allocator, made to grow memory by half at a time.
//!
//! Left alone it grows by 64 KiB, and each step costs the host a new buffer and often a garbage collection, which was
//! two fifths of the time of a large closure. Pages that are never touched cost nothing.
//!
//! Every call goes to [`System`] with the caller's own arguments, so its contract is kept as the caller keeps it.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::arch::wasm32::memory_size;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const PAGE_BYTES: usize = 64 << 10;
/// A larger step would use up the address space early.
const MOST_PAGES: usize = (128 << 20) / PAGE_BYTES;

#[global_allocator]
static ALLOCATOR: GrowingAhead = GrowingAhead { pages: AtomicUsize::new(0) };

struct GrowingAhead {
    /// The memory's size after the last step.
    pages: AtomicUsize,
}

impl GrowingAhead {
    /// Passes on a new block, and takes a step if memory had to grow for it.
    #[inline]
    fn after(&self, block: *mut u8) -> *mut u8 {
        if memory_size::<0>() != self.pages.load(Relaxed) {
            self.step();
        }
        block
    }

    /// Takes a large block and gives it back, which leaves its pages with the allocator.
    #[cold]
    fn step(&self) {
        if let Ok(layout) = Layout::array::<u8>((memory_size::<0>() / 2).clamp(1, MOST_PAGES) * PAGE_BYTES) {
            // SAFETY: the size is not zero, and the block is freed once, with its own layout.
            unsafe {
                let block = System.alloc(layout);
                if !block.is_null() {
                    System.dealloc(block, layout);
                }
            }
        }
        self.pages.store(memory_size::<0>(), Relaxed);
    }
}

unsafe impl GlobalAlloc for GrowingAhead {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.after(unsafe { System.alloc(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        self.after(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
