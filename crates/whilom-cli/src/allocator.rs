//! The program's allocator: the system's for small blocks, and mimalloc for large ones.
//!
//! mimalloc keeps large blocks in huge pages and reuses them, which makes large joins about a quarter faster. For
//! smaller ones it holds part-filled pages of every size on every thread, which doubled a recursion's peak memory.

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

/// The size of a huge page.
const LARGE: usize = 2 << 20;

pub struct BySize;

fn owner(size: usize) -> &'static dyn GlobalAlloc {
    if size < LARGE { &System } else { &MiMalloc }
}

#[allow(unsafe_code, reason = "an allocator cannot be written without it")]
// SAFETY: a block is freed or resized with the size that it was last given, so each goes back to the allocator that made
// it. All other conditions are the caller's, and are passed on unchanged.
unsafe impl GlobalAlloc for BySize {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { owner(layout.size()).alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { owner(layout.size()).alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { owner(layout.size()).dealloc(block, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if (layout.size() < LARGE) == (size < LARGE) {
            return unsafe { owner(size).realloc(block, layout, size) };
        }
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
