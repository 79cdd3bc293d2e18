//! Writes perf.data files byte by byte, from the format's description.

pub const ODEX: &str = "/data/app/a/oat/base.odex";
pub const PID: u32 = 100;
/// Where [`Recording::base`] maps its file, and the address of its method there.
pub const BASE: u64 = 0x7000_0000;
pub const START: u64 = 0x1000;

/// Event types and configs.
pub const CYCLES: (u32, u64) = (0, 0);
pub const INSTRUCTIONS: (u32, u64) = (0, 1);
pub const CACHE_MISSES: (u32, u64) = (0, 3);
pub const BRANCHES: (u32, u64) = (0, 4);
pub const BRANCH_MISSES: (u32, u64) = (0, 5);
pub const CPU_CLOCK: (u32, u64) = (1, 0);

/// Attr flags.
pub const USER_ONLY: u64 = 1 << 5;
pub const PRECISE: u64 = 2 << 15;
pub const MONOTONIC: u64 = 1 << 25;
pub const WRITE_BACKWARD: u64 = 1 << 27;
pub const DEFER_CALLCHAIN: u64 = 1 << 38;
/// The `misc` field of a sample.
pub const KERNEL: u16 = 1;
pub const USER: u16 = 2;
pub const EXACT_IP: u16 = 1 << 14;
/// Branch sample types.
pub const ANY_BRANCH: u64 = 1 << 3;
pub const CALL_STACK: u64 = 1 << 11;

/// A branch record: from, to, cycles, and whether it was mispredicted.
pub type Branch = (u64, u64, u64, bool);

#[derive(Clone, Default)]
pub struct Recording {
    pub machine: String,
    /// Type and config, and flags. An event's id is its position plus one.
    pub events: Vec<((u32, u64), u64)>,
    pub branch_type: u64,
    /// Whether samples carry the values of all counters.
    pub reads_group: bool,
    pub with_chains: bool,
    /// A bit for each register that samples hold, beside a copy of the stack.
    pub user_registers: u64,
    /// For the samples to come. By default they are in user space, and exact if that was asked for.
    pub sample_misc: Option<u16>,
    pub pid: u32,
    /// For the maps to come: the device's major and minor number, the inode, and its generation.
    pub inode: [u64; 3],
    pub time: u64,
    pub records: Vec<u8>,
    /// By feature number.
    pub features: std::collections::BTreeMap<u32, Vec<u8>>,
}

pub fn words(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn padded(text: &[u8]) -> Vec<u8> {
    let mut bytes = text.to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(8), 0);
    bytes
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

impl Recording {
    pub fn new(machine: &str, events: &[(u32, u64)]) -> Self {
        Self {
            machine: machine.into(),
            events: events.iter().map(|&event| (event, 0)).collect(),
            pid: PID,
            ..Self::default()
        }
    }

    /// aarch64 and cpu-cycles, with one symbol of 16 bytes and no sample yet.
    pub fn with_symbol(name: impl AsRef<[u8]>) -> Self {
        let mut recording = Self::new("aarch64", &[CYCLES]);
        recording.file(ODEX, BASE, &[(START, 16, name.as_ref())]);
        recording
    }

    /// The same, with 30 cycles at offset 0 and 70 at offset 8.
    pub fn base(name: impl AsRef<[u8]>) -> Self {
        let mut recording = Self::with_symbol(name);
        recording.hit(0, 30).hit(8, 70);
        recording
    }

    pub fn record(&mut self, kind: u32, misc: u16, body: &[u8]) -> &mut Self {
        self.records.extend(
            [
                &kind.to_le_bytes()[..],
                &misc.to_le_bytes(),
                &(body.len() as u16 + 8).to_le_bytes(),
                body,
            ]
            .concat(),
        );
        self
    }

    fn thread(&self) -> u64 {
        u64::from(self.pid) * 0x1_0000_0001
    }

    fn side_record(&mut self, kind: u32, body: &[u8]) -> &mut Self {
        self.time += 1;
        self.record(kind, 2, &[body, &words(&[self.thread(), self.time, 1])].concat())
    }

    pub fn map(
        &mut self,
        path: &str,
        start: u64,
        length: u64,
        offset: u64,
        protection: u64,
    ) -> &mut Self {
        self.side_record(
            10,
            &[
                words(&[self.thread(), start, length, offset]),
                words(&self.inode),
                words(&[protection]),
                padded(path.as_bytes()),
            ]
            .concat(),
        )
    }

    /// The kernel's map or a module's.
    pub fn kernel_map(&mut self, path: &str, start: u64, length: u64, offset: u64) -> &mut Self {
        let head = words(&[u32::MAX.into(), start, length, offset]);
        self.record(1, KERNEL, &[head, padded(path.as_bytes()), words(&[0, 0, 1])].concat())
    }

    /// Stores the text of `/proc/kallsyms` as simpleperf does: a record that is cut into pieces.
    pub fn kallsyms(&mut self, text: &[u8]) -> &mut Self {
        let whole = [words(&[32769]), sized(text)].concat();
        for piece in whole.chunks(100) {
            self.record(32772, 0, piece);
        }
        self.record(32773, 0, &[])
    }

    /// With a copy of the stack, and all registers in the kernel's order.
    pub fn stack_copy(&mut self, ip: u64, registers: &[u64], stack: &[u64]) -> &mut Self {
        self.user_registers = (1 << registers.len()) - 1;
        let size = [8 * stack.len() as u64];
        self.sample_with(0, ip, 1, &[&[2], registers, &size, stack, &size].concat())
    }

    pub fn rename(&mut self, name: &str) -> &mut Self {
        self.side_record(3, &[words(&[self.thread()]), padded(name.as_bytes())].concat())
    }

    /// Goes on in a child of the current process.
    pub fn fork(&mut self, child: u32) -> &mut Self {
        let pair = u64::from(child) | u64::from(self.pid) << 32;
        self.pid = child;
        self.side_record(7, &words(&[pair, pair, self.time]))
    }

    /// Stores symbols as simpleperf does in FILE: an address, a size and a name each.
    pub fn symbols(&mut self, path: &str, symbols: &[(u64, u32, &[u8])]) -> &mut Self {
        let mut entry =
            [path.as_bytes(), &[0, 2, 0, 0, 0], &[0; 8], &(symbols.len() as u32).to_le_bytes()]
                .concat();
        for (address, size, name) in symbols {
            entry.extend([&address.to_le_bytes()[..], &size.to_le_bytes(), name, &[0]].concat());
        }
        entry.extend([0; 8]);
        self.features.entry(128).or_default().extend(sized(&entry));
        self
    }

    /// Maps a whole file at `base`, and stores its symbols.
    pub fn file(&mut self, path: &str, base: u64, symbols: &[(u64, u32, &[u8])]) -> &mut Self {
        self.map(path, base, 0x100_0000, 0, 5).symbols(path, symbols)
    }

    pub fn build_id(&mut self, path: &str, id: &[u8]) -> &mut Self {
        let mut body = [&[0xff; 4], id].concat();
        body.resize(28, 0);
        body.extend(padded(path.as_bytes()));
        let header = [0, 0, 0, 0, 2, 0, body.len() as u8 + 8, ((body.len() + 8) >> 8) as u8];
        self.features.entry(2).or_default().extend([&header[..], &body].concat());
        self
    }

    /// What Linux perf calls the events, in their order.
    pub fn event_names(&mut self, names: &[&str]) -> &mut Self {
        let mut section = [names.len() as u32, 16].map(u32::to_le_bytes).concat();
        for (&((kind, config), _), name) in self.events.iter().zip(names) {
            section.extend([words(&[kind.into(), config]), vec![0; 4]].concat());
            section.extend(sized(&padded(name.as_bytes())));
        }
        self.features.insert(12, section);
        self
    }

    pub fn host(&mut self, name: &str) -> &mut Self {
        self.features.insert(3, sized(&padded(name.as_bytes())));
        self
    }

    pub fn meta(&mut self, key: &str, value: &str) -> &mut Self {
        self.features.entry(129).or_default().extend(format!("{key}\0{value}\0").bytes());
        self
    }

    /// A sample of the first event at an offset in the method of [`Self::with_symbol`].
    pub fn hit(&mut self, offset: u64, period: u64) -> &mut Self {
        self.sample(0, BASE + START + offset, period)
    }

    pub fn sample(&mut self, event: u64, ip: u64, period: u64) -> &mut Self {
        self.sample_with(event, ip, period, &[])
    }

    /// `rest` is the fields after the period, which must be those that the attrs announce.
    pub fn sample_with(&mut self, event: u64, ip: u64, period: u64, rest: &[u64]) -> &mut Self {
        self.time += 1;
        let is_precise = self.events.get(event as usize).is_some_and(|it| it.1 & PRECISE != 0);
        self.record(
            9,
            self.sample_misc.unwrap_or(if is_precise { USER | EXACT_IP } else { USER }),
            &[words(&[ip, self.thread(), self.time, event + 1, period]), words(rest)].concat(),
        )
    }

    /// With the value of each event's counter so far.
    pub fn counters(&mut self, ip: u64, values: &[u64]) -> &mut Self {
        self.reads_group = true;
        let pairs = values.iter().zip(1..).flat_map(|(&value, id)| [value, id]);
        self.sample_with(
            0,
            ip,
            1,
            &[values.len() as u64].into_iter().chain(pairs).collect::<Vec<_>>(),
        )
    }

    /// The sample's own address comes first, then the return addresses.
    pub fn chain(&mut self, addresses: &[u64], period: u64) -> &mut Self {
        self.with_chains = true;
        self.sample_with(
            0,
            addresses[0],
            period,
            &[&[addresses.len() as u64 + 1, -512_i64 as u64], addresses].concat(),
        )
    }

    /// With a branch stack, given oldest first.
    pub fn branches(&mut self, ip: u64, stack: &[Branch]) -> &mut Self {
        self.branch_type = if self.branch_type == 0 { ANY_BRANCH } else { self.branch_type };
        let entries = stack.iter().rev().flat_map(|&(from, to, cycles, missed)| {
            [from, to, cycles << 4 | if missed { 1 } else { 2 }]
        });
        self.sample_with(
            0,
            ip,
            1,
            &[stack.len() as u64].into_iter().chain(entries).collect::<Vec<_>>(),
        )
    }

    pub fn bytes(&self) -> Vec<u8> {
        const HEADER: u64 = 104;
        const ATTR: u64 = 136;
        const SAMPLE_ID_ALL: u64 = 1 << 18;
        let count = self.events.len() as u64;
        let sample_type = 0b1_0100_0111
            | u64::from(self.reads_group) << 4
            | u64::from(self.with_chains) << 5
            | if self.user_registers == 0 { 0 } else { 3 << 12 }
            | u64::from(self.branch_type != 0) << 11;
        let read_format = if self.reads_group { 12 } else { 0 };
        let mut body = words(&(1..=count).collect::<Vec<_>>());
        for (&((kind, config), flags), number) in self.events.iter().zip(0..) {
            let mut attr = words(&[
                u64::from(kind) | ATTR << 32,
                config,
                1,
                sample_type,
                read_format,
                flags | SAMPLE_ID_ALL,
                0,
                0,
                0,
                self.branch_type,
                self.user_registers,
            ]);
            attr.resize(ATTR as usize, 0);
            // The id of the clock.
            attr[92] = u8::from(flags & MONOTONIC != 0);
            body.extend([attr, words(&[HEADER + 8 * number, 8])].concat());
        }
        let data = HEADER + body.len() as u64;
        body.extend(&self.records);
        let mut features = self.features.clone();
        features.insert(6, sized(&padded(self.machine.as_bytes())));
        let (mut bits, mut position) =
            ([0; 4], HEADER + body.len() as u64 + 16 * features.len() as u64);
        for (&number, section) in &features {
            bits[number as usize / 64] |= 1 << (number % 64);
            body.extend(words(&[position, section.len() as u64]));
            position += section.len() as u64;
        }
        body.extend(features.into_values().flatten());
        let header = [
            HEADER,
            ATTR + 16,
            HEADER + 8 * count,
            count * (ATTR + 16),
            data,
            self.records.len() as u64,
            0,
            0,
        ];
        [b"PERFILE2".to_vec(), words(&header), words(&bits), body].concat()
    }
}

/// A recording with one sample on each of `addresses` in a file, and no symbols.
pub fn of_addresses(
    machine: &str,
    path: &str,
    addresses: impl IntoIterator<Item = u64>,
) -> Recording {
    let mut recording = Recording::new(machine, &[CYCLES]);
    recording.map(path, BASE, 0x100_0000, 0, 5);
    for address in addresses {
        recording.sample(0, BASE + address, 1);
    }
    recording
}
