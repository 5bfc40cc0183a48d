//! Finds some bytes in a text, 64 at a time.

use wide::u8x16;

/// The places of the `wanted` bytes. Where they are close together, it beats a search for each.
pub struct Marks<'a, const N: usize> {
    bytes: &'a [u8],
    wanted: [u8; N],
    /// The end of the block that was searched last, and its marks that have not been taken.
    searched: usize,
    found: u64,
}

impl<'a, const N: usize> Marks<'a, N> {
    pub fn new(bytes: &'a [u8], from: usize, wanted: [u8; N]) -> Self {
        Self { bytes, wanted, searched: from, found: 0 }
    }

    #[inline(always)]
    fn search(&self, block: &[u8; 64]) -> u64 {
        let marks = |part: &[u8; 16]| {
            let is = |byte| u8x16::from_array(*part).simd_eq(u8x16::splat(byte));
            u64::from(self.wanted.iter().fold(u8x16::splat(0), |any, &byte| any | is(byte)).to_bitmask())
        };
        block.as_chunks().0.iter().rev().fold(0, |all, part| all << 16 | marks(part))
    }

    #[cold]
    fn search_last(&self, rest: &[u8]) -> u64 {
        self.search(&std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0x80)))
    }
}

impl<const N: usize> Iterator for Marks<'_, N> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.found == 0 {
            let rest = self.bytes.get(self.searched..).filter(|rest| !rest.is_empty())?;
            self.found =
                rest.first_chunk().map_or_else(|| self.search_last(rest), |block| self.search(block));
            self.searched += 64;
        }
        let at = self.searched - 64 + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        Some(at)
    }
}
