//! Finds words with SIMD, so that a word's length costs no mispredicted branch.

use std::ops::Range;

use wide::u8x16;

const BLOCK: usize = u64::BITS as usize;

/// The places of the runs of bytes between ASCII whitespace.
pub(super) struct Spans<'a> {
    text: &'a [u8],
    /// Where the block after the current one starts.
    next_block: usize,
    /// A bit for each byte of the current block at which a word starts or ends, less those passed.
    edges: u64,
    /// 1 if the current block ends inside a word.
    in_word: u64,
}

impl<'a> Spans<'a> {
    #[inline]
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, next_block: 0, edges: 0, in_word: 0 }
    }

    #[inline(always)]
    fn next_edge(&mut self) -> Option<usize> {
        while self.edges == 0 {
            // The last block is padded with spaces, and may be all padding, so the last word ends too.
            let letters = letters(self.text.get(self.next_block..)?);
            self.edges = letters ^ (letters << 1 | self.in_word);
            self.in_word = letters >> (BLOCK - 1);
            self.next_block += BLOCK;
        }
        let edge = self.next_block - BLOCK + self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        Some(edge)
    }
}

impl Iterator for Spans<'_> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        Some(self.next_edge()?..self.next_edge()?)
    }
}

/// A bit for each of the first 64 bytes that is there and is not whitespace.
fn letters(text: &[u8]) -> u64 {
    let mut padded = [b' '; BLOCK];
    let block = text.first_chunk::<BLOCK>().unwrap_or_else(|| {
        padded[..text.len()].copy_from_slice(text);
        &padded
    });
    let spaces = block.as_chunks().0.iter().rev().fold(0, |spaces, &lane| {
        let is = |byte| u8x16::from_array(lane).simd_eq(u8x16::splat(byte));
        spaces << 16 | u64::from((is(b' ') | is(b'\n') | is(b'\t') | is(b'\r') | is(b'\x0c')).to_bitmask())
    });
    !spaces
}
