//! `CodeInfo`, the bit-packed description that ART writes for each compiled method.

/// Reads bits from low to high.
#[derive(Clone, Copy)]
struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    fn read(&mut self, width: u32) -> Option<u32> {
        if width > 32 {
            return None;
        }
        let end = self.position.checked_add(width as usize)?;
        let bytes = self.bytes.get(self.position / 8..end.div_ceil(8))?;
        let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let value = word >> (self.position % 8) & ((1 << width) - 1);
        self.position = end;
        Some(value as u32)
    }

    /// Fills `numbers` from a group. Each is four bits. One above 11 says instead that its value
    /// follows them all, in as many bytes as it is above.
    fn group(&mut self, numbers: &mut [u32]) -> Option<()> {
        for number in numbers.iter_mut() {
            *number = self.read(4)?;
        }
        for number in numbers.iter_mut().filter(|number| **number > 11) {
            *number = self.read((*number - 11) * 8)?;
        }
        Some(())
    }
}

/// The size of the method's code, which the header has had since Android 12.
pub(super) fn code_size(info: &[u8]) -> Option<u32> {
    let mut header = [0; 7];
    Bits { bytes: info, position: 0 }.group(&mut header)?;
    Some(header[1])
}
