//! Copying at the speed of the write alone: one thread fills buffers while another writes them.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::{mem, thread};

use anyhow::Result;

/// Whole, aligned buffers are what the page cache takes fastest.
const BUFFER: usize = 1 << 20;
/// Enough to keep the writer busy while the other thread rewrites a large method.
const BUFFERS: usize = 4;

/// Runs `produce` while a second thread writes to `sink`. Returns the number of bytes written.
pub(crate) fn write_in_background(
    sink: &mut (dyn Write + Send),
    produce: impl FnOnce(&mut Buffers) -> Result<()>,
) -> Result<u64> {
    let (full, to_write) = channel::<Vec<u8>>();
    let (written, empty) = channel();
    for _ in 1..BUFFERS {
        written.send(vec![0; BUFFER])?;
    }
    thread::scope(|scope| {
        let writer = scope.spawn(move || -> io::Result<u64> {
            let mut total = 0;
            for buffer in to_write {
                sink.write_all(&buffer)?;
                total += buffer.len() as u64;
                // Nobody takes the last buffers back.
                let _ = written.send(buffer);
            }
            Ok(total)
        });
        let mut buffers = Buffers { current: vec![0; BUFFER], filled: 0, full, empty };
        // Either way the buffers are dropped here, which ends the writer's loop.
        let produced = produce(&mut buffers).and_then(move |()| buffers.finish());
        let total = writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        produced.map(|()| total)
    })
}

pub(crate) struct Buffers {
    current: Vec<u8>,
    filled: usize,
    full: Sender<Vec<u8>>,
    empty: Receiver<Vec<u8>>,
}

impl Buffers {
    /// Reads `length` bytes straight into the buffers, telling `progress` of each step.
    pub(crate) fn copy(
        &mut self,
        source: &mut dyn Read,
        mut length: u64,
        progress: impl Fn(u64),
    ) -> io::Result<()> {
        while length > 0 {
            let step = length.min((BUFFER - self.filled) as u64) as usize;
            source.read_exact(&mut self.current[self.filled..][..step])?;
            self.filled += step;
            length -= step as u64;
            progress(step as u64);
            if self.filled == BUFFER {
                let stopped = || io::Error::from(ErrorKind::WriteZero);
                self.full.send(mem::take(&mut self.current)).map_err(|_| stopped())?;
                self.current = self.empty.recv().map_err(|_| stopped())?;
                self.filled = 0;
            }
        }
        Ok(())
    }

    pub(crate) fn put(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let length = bytes.len() as u64;
        self.copy(&mut bytes, length, |_| ())
    }

    fn finish(mut self) -> Result<()> {
        self.current.truncate(self.filled);
        Ok(self.full.send(self.current)?)
    }
}
