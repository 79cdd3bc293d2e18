//! Writes jitdump files byte by byte, from the format's description.

use super::recording::{PID, words};

/// ELF's numbers for processors.
pub const X86_64: u32 = 62;
pub const ARM64: u32 = 183;

#[derive(Clone)]
pub struct JitDump {
    pub bytes: Vec<u8>,
    pid: u32,
    loads: u64,
}

impl JitDump {
    pub fn new(machine: u32) -> Self {
        Self::by(PID, machine)
    }

    pub fn by(pid: u32, machine: u32) -> Self {
        let header = [0x4a69_5444, 1, 40, machine, 0, pid].map(u32::to_le_bytes).concat();
        Self { bytes: [header, words(&[0, 0])].concat(), pid, loads: 0 }
    }

    pub fn record(&mut self, kind: u32, time: u64, body: &[u8]) -> &mut Self {
        let header = words(&[u64::from(kind) | (body.len() as u64 + 16) << 32, time]);
        self.bytes.extend([&header, body].concat());
        self
    }

    fn thread(&self) -> u64 {
        u64::from(self.pid) * 0x1_0000_0001
    }

    pub fn load(&mut self, time: u64, address: u64, name: &str, code: &[u8]) -> &mut Self {
        self.loads += 1;
        let fields = words(&[self.thread(), address, address, code.len() as u64, self.loads]);
        self.record(0, time, &[&fields, name.as_bytes(), &[0], code].concat())
    }

    /// Moves the code of the last load, which has `size` bytes.
    pub fn relocate(&mut self, time: u64, from: u64, to: u64, size: u64) -> &mut Self {
        self.record(1, time, &words(&[self.thread(), to, from, to, size, self.loads]))
    }

    /// For the code that is loaded next: an offset, a line and a file each.
    pub fn lines(&mut self, address: u64, entries: &[(u64, u32, &[u8])]) -> &mut Self {
        let mut body = words(&[address, entries.len() as u64]);
        for &(offset, line, file) in entries {
            body.extend([&words(&[address + offset, line.into()]), file, &[0]].concat());
        }
        self.record(2, 0, &body)
    }
}
