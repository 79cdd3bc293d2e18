//! Little-endian fields, read without trusting any length.

use std::ops::Range;

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(pub(crate) &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub(crate) fn bytes(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*bytes)
    }

    pub(crate) fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    /// A number of up to 32 bits, stored seven to a byte.
    pub(crate) fn uleb128(&mut self) -> Option<u32> {
        self.leb128().map(|(value, _)| value as u32)
    }

    pub(crate) fn sleb128(&mut self) -> Option<i32> {
        self.leb128().map(|(value, bits)| (value << (64 - bits) >> (64 - bits)) as i32)
    }

    /// The value, and how many bits it was stored in.
    fn leb128(&mut self) -> Option<(i64, usize)> {
        let length = self.0.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
        let bytes = self.bytes(length as u64)?.iter().rev();
        Some((bytes.fold(0, |value, byte| value << 7 | i64::from(byte & 0x7f)), length * 7))
    }

    pub(crate) fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    #[inline]
    pub(crate) fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub(crate) fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// `count` 64-bit words, still as bytes.
    #[inline]
    pub(crate) fn words(&mut self, count: u64) -> Option<&'a [[u8; 8]]> {
        Some(self.bytes(count.checked_mul(8)?)?.as_chunks().0)
    }

    /// Bytes that follow their 32-bit length.
    pub(crate) fn sized(&mut self) -> Option<&'a [u8]> {
        let length = self.u32()?;
        self.bytes(length.into())
    }

    /// Bytes up to a NUL, which is dropped.
    pub(crate) fn c_string(&mut self) -> Option<&'a [u8]> {
        let text = self.bytes(memchr::memchr(0, self.0)? as u64)?;
        self.bytes(1).map(|_| text)
    }

    /// An offset and a size.
    pub(crate) fn section(&mut self) -> Option<Range<u64>> {
        let start = self.u64()?;
        Some(start..start.checked_add(self.u64()?)?)
    }
}

/// A padded string without its padding.
pub(crate) fn unpadded(bytes: &[u8]) -> String {
    crate::text::decode(&bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]).into_owned()
}

pub(crate) fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word))
}

/// The unsigned number that up to eight bytes hold.
pub(crate) fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
