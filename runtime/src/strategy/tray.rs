//! Small values that wait to be sorted among a few recipients.
//!
//! Sending each at once makes a chain of loads and stores through its recipient's batch. Laying it
//! here makes none, so the compiler can vectorise a deliver hook, hashing and all.

use wide::u8x16;

use crate::token::Data;

/// Sorting looks at every value once for each recipient.
const MOST_RECIPIENTS: usize = 12;

const SIZE: usize = 1024;

/// Values are sorted so many at a time that a byte can name each.
const BLOCK: usize = 1 << u8::BITS;

pub type Block<T> = [T; BLOCK];

/// For each byte, where its set bits are, one in each of eight bytes; and how many there are.
const SET_BITS: ([u64; 256], [u8; 256]) = {
    let (mut places, mut counts, mut byte) = ([0; 256], [0; 256], 1);
    while byte < places.len() {
        places[byte] = places[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        counts[byte] = byte.count_ones() as u8;
        byte += 1;
    }
    (places, counts)
};

pub struct Tray<T> {
    values: Vec<T>,
    recipients: Box<[u8; SIZE]>,
}

impl<T: Data> Tray<T> {
    /// Whether these values cost next to nothing to copy.
    pub const SUITS: bool = !std::mem::needs_drop::<T>() && size_of::<T>() > 0 && size_of::<T>() <= 32;

    /// A tray, if it is the faster way to this many recipients.
    pub fn for_recipients(count: usize) -> Option<Self> {
        (Self::SUITS && (2..=MOST_RECIPIENTS).contains(&count))
            .then(|| Self { values: Vec::with_capacity(SIZE), recipients: Box::new([0; SIZE]) })
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.values.len() >= SIZE || self.values.len() == self.values.capacity()
    }

    /// Adds a value for which there is room.
    #[inline(always)]
    pub fn push(&mut self, recipient: usize, value: T) {
        assert!(!self.is_full(), "a full tray is sorted before the next push");
        let place = self.values.len();
        self.values.push(value);
        self.recipients[place] = recipient.min(u8::MAX.into()) as u8;
    }

    /// Empties the tray. `give` gets a recipient, some values, and which of those are its own, in order.
    /// If one was for nobody, it tells the highest recipient.
    #[inline(always)]
    pub fn sort(&mut self, count: usize, mut give: impl FnMut(usize, &Block<T>, &[u8])) -> Result<(), u8> {
        let (length, whole) = (self.values.len(), self.values.len().next_multiple_of(BLOCK));
        // The last block is filled up with values for nobody.
        let Some(filler) = self.values.first().cloned() else { return Ok(()) };
        self.values.resize(whole, filler);
        self.recipients[length..whole].fill(u8::MAX);
        let (mut places, mut sorted) = ([0; BLOCK + 8], 0);
        for (values, recipients) in self.values.as_chunks().0.iter().zip(self.recipients.as_chunks().0) {
            for recipient in 0..count {
                let own = find(recipient as u8, recipients, &mut places);
                sorted += own.len();
                give(recipient, values, own);
            }
        }
        self.values.clear();
        if sorted == length {
            Ok(())
        } else {
            Err(self.recipients[..length].iter().fold(0, |a, &b| a.max(b)))
        }
    }
}

/// The places that hold `wanted`, found with no branch that could be mispredicted.
fn find<'a>(wanted: u8, bytes: &Block<u8>, places: &'a mut [u8; BLOCK + 8]) -> &'a [u8] {
    let (mut count, mut start) = (0, 0);
    for &lanes in bytes.as_chunks().0 {
        let mask = u8x16::from_array(lanes).simd_eq(u8x16::splat(wanted)).to_bitmask() as u16;
        for byte in mask.to_le_bytes() {
            let (bits, found) = (SET_BITS.0[usize::from(byte)], SET_BITS.1[usize::from(byte)]);
            places[count % BLOCK..][..8].copy_from_slice(&(bits + start).to_le_bytes());
            (count, start) = (count + usize::from(found), start.wrapping_add(u64::from_le_bytes([8; 8])));
        }
    }
    &places[..count]
}

#[cfg(test)]
mod tests {
    use super::{MOST_RECIPIENTS, SIZE, Tray};

    #[test]
    fn each_recipient_gets_its_own_values_in_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 2..=MOST_RECIPIENTS {
            let mut tray = Tray::for_recipients(count).unwrap();
            // With one recipient in use, a block is wholly its own.
            for (length, used) in [(SIZE, 1), (SIZE, count), (0, count), (1, count), (257, count), (700, 2)] {
                let (mut sent, mut got) = (vec![Vec::new(); count], vec![Vec::new(); count]);
                for value in 0..length {
                    let recipient = random.usize(..used);
                    sent[recipient].push(value);
                    tray.push(recipient, value);
                }
                tray.sort(count, |recipient, values, places| {
                    got[recipient].extend(places.iter().map(|&place| values[usize::from(place)]));
                })
                .unwrap();
                assert_eq!(got, sent);
            }
        }
    }

    #[test]
    fn a_value_for_nobody_is_not_lost_in_silence() {
        let mut tray = Tray::for_recipients(2).unwrap();
        tray.push(256, 'a');
        assert_eq!(tray.sort(2, |_, _, _| {}), Err(u8::MAX));
    }
}
