//! The command line. Help, the man page and the completions all come from these definitions.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{NonEmptyStringValueParser, RangedU64ValueParser};
use clap::{ArgAction, Args, Parser, Subcommand, ValueHint};

use crate::{ComparisonFormat, Filter, Format, Inputs};

const EXAMPLES: &str = "\
Examples:
  perf2cfg --cfg art.cfg --perf-data perf.data   Write art-annotated.cfg for c1visualizer
  perf2cfg --perf-data perf.data --symfs lib/    The same, with graphs from machine code
  perf2cfg report --cfg art.cfg                  Say where the time in perf.data goes
  perf2cfg report collatz --cfg art.cfg          List one method
  perf2cfg diff before.json after.json           Say what changed between two reports

Exit status: 0 done, 1 failed, 2 wrong usage, 3 `diff --fail-above` exceeded.";

const REPORT_EXAMPLES: &str = "\
Examples:
  perf2cfg report                                An overview of perf.data
  perf2cfg report Kernels.collatz --cfg art.cfg  One method, with ART's IR
  perf2cfg report sieve --passes --cfg art.cfg   The compiler passes that made it
  perf2cfg report --tree --time 2,3.5            How the program got there, in that span
  perf2cfg report csr_spmm -o spmm.dot           Its graph for Graphviz
  perf2cfg report -o before.json                 Everything, for scripts and for `diff`";

const DIFF_EXAMPLES: &str = "\
Examples:
  perf2cfg diff before.json after.json                  Which methods changed
  perf2cfg diff before.json after.json collatz          The loops and blocks of one
  perf2cfg diff before.json after.json --fail-above 10  A gate for CI

Write the reports with `perf2cfg report -o NAME.json`. Both runs must do the same work.";

/// Puts a CPU profile on the control-flow graph of the code that ran
///
/// Without a command, writes a CFG for c1visualizer with the share of each method, block and
/// instruction. The graphs come from ART's dump, or else from the machine code that ran.
#[derive(Parser)]
#[command(name = "perf2cfg", version, after_help = EXAMPLES, max_term_width = 100)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Option<Command>,

    /// Recordings by simpleperf or Linux perf; their events add up. `-` is standard input
    #[arg(long, value_name = "FILE", num_args = 1.., required = true, action = ArgAction::Append)]
    pub(super) perf_data: Vec<PathBuf>,

    /// Where to write; `-` is standard output [default: NAME-annotated.cfg beside the input]
    #[arg(short, long, value_name = "FILE")]
    pub(super) output_file: Option<PathBuf>,

    /// Write only the sampled methods, so that c1visualizer can open the result
    #[arg(long)]
    pub(super) hot_only: bool,

    #[command(flatten)]
    pub(super) shared: Shared,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Say where the time goes and why: an overview, or the listing of a method
    #[command(after_help = REPORT_EXAMPLES)]
    Report(Box<ReportArgs>),
    /// Say what changed between two JSON reports, and whether it is more than noise
    #[command(after_help = DIFF_EXAMPLES)]
    Diff(DiffArgs),
    /// Print the completions for a shell
    Completions {
        /// The shell that will load them
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

#[derive(Args)]
pub(super) struct ReportArgs {
    /// Part of a method's name, such as `collatz`, `Kernels.collatz` or `hash(int[])`
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub(super) method: Option<String>,

    /// A recording by simpleperf or Linux perf; may repeat. `-` is standard input
    #[arg(long, value_name = "FILE", default_value = "perf.data")]
    pub(super) perf_data: Vec<PathBuf>,

    #[command(flatten)]
    pub(super) output: Output,

    /// [default: by the output's extension, else text]
    #[arg(long)]
    pub(super) format: Option<Format>,

    /// Show the call tree; with METHOD, its callers and callees
    #[arg(long)]
    pub(super) tree: bool,

    /// Show which of ART's compiler passes made the hot code, and why it stayed
    #[arg(long, requires = "cfg", conflicts_with = "tree")]
    pub(super) passes: bool,

    #[command(flatten)]
    pub(super) shared: Shared,
}

#[derive(Args)]
pub(super) struct DiffArgs {
    /// The JSON report from before the change. `-` is standard input
    pub(super) before: PathBuf,

    /// The JSON report from after it
    pub(super) after: PathBuf,

    /// Part of a method's name: compare its loops, blocks and instructions
    pub(super) method: Option<String>,

    /// Exit with 3 if a method got significantly slower by more than this share of its own cost,
    /// or a new one adds this share to the total. Exit with 1 if hot code cannot be judged
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    #[arg(allow_negative_numbers = true)]
    pub(super) fail_above: Option<f64>,

    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub(super) output_file: Option<PathBuf>,

    /// [default: by the output's extension, else text]
    #[arg(long)]
    pub(super) format: Option<ComparisonFormat>,

    /// Show the N methods that changed most. JSON is always complete
    #[arg(long, value_name = "N", conflicts_with = "all", value_parser = at_least_one())]
    pub(super) top: Option<usize>,

    /// Show every method, and every cold block
    #[arg(long)]
    pub(super) all: bool,
}

/// Where a report goes, and how much it shows.
#[derive(Args)]
pub(super) struct Output {
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub(super) output_file: Option<PathBuf>,

    /// Show the N hottest methods. JSON is always complete
    #[arg(long, value_name = "N", conflicts_with = "all", value_parser = at_least_one())]
    pub(super) top: Option<usize>,

    /// Show every method, and fold no cold code
    #[arg(long)]
    pub(super) all: bool,
}

/// What annotating and reporting have in common.
#[derive(Args)]
pub(super) struct Shared {
    /// ART's dump (dex2oat --dump-cfg): plain, .zst or .gz. `-` is standard input
    #[arg(long, value_name = "FILE")]
    pub(super) cfg: Option<PathBuf>,

    /// A compiled file, or a folder of them; may repeat
    #[arg(long, value_name = "PATH")]
    symfs: Vec<PathBuf>,

    /// R8's or ProGuard's mapping, for the original names and lines
    #[arg(long, value_name = "FILE", visible_alias = "proguard-mapping-file")]
    mapping: Option<PathBuf>,

    /// A copy of /proc/kallsyms, for the names of kernel functions
    #[arg(long, value_name = "FILE")]
    kallsyms: Option<PathBuf>,

    /// Where source files are; may repeat [default: the working directory]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    source_dir: Vec<PathBuf>,

    /// Put source text into outputs that get shared: CFG, JSON, DOT and HTML
    #[arg(long)]
    embed_source: bool,

    /// Use only these events
    #[arg(short, long, value_name = "A,B", value_delimiter = ',', help_heading = SAMPLES)]
    events: Vec<String>,

    /// The event behind hotness and ranking [default: cpu-cycles, cpu-clock or task-clock]
    #[arg(long, value_name = "EVENT", help_heading = SAMPLES)]
    primary_event: Option<String>,

    /// Keep only samples in this file: a recorded path, or its last part
    #[arg(long, value_name = "NAME", help_heading = SAMPLES)]
    dso: Vec<String>,

    /// Keep only samples of these processes
    #[arg(long, value_delimiter = ',', help_heading = SAMPLES)]
    pid: Vec<u32>,

    /// Keep only samples of these threads
    #[arg(long, value_delimiter = ',', help_heading = SAMPLES)]
    tid: Vec<u32>,

    /// Keep only samples of threads with these names
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = SAMPLES)]
    comm: Vec<String>,

    /// Keep only samples taken on these CPUs
    #[arg(long, value_name = "N", value_delimiter = ',', help_heading = SAMPLES)]
    cpu: Vec<u32>,

    /// Keep only samples from A to B seconds after the first; either end may be left out
    #[arg(long, value_name = "A,B", value_parser = time_span, help_heading = SAMPLES)]
    #[arg(allow_hyphen_values = true)]
    time: Option<[Option<Duration>; 2]>,
}

/// The value of `--time`.
fn time_span(typed: &str) -> Result<[Option<Duration>; 2], &'static str> {
    const FORM: &str = "give seconds from the first sample, as in `0.5,2`, `0.5,` or `,2`";
    let end = |text: &str| match text.trim() {
        "" => Ok(None),
        number => {
            let seconds = number.parse().map_err(|_| FORM)?;
            Duration::try_from_secs_f64(seconds).map(Some).map_err(|_| FORM)
        }
    };
    let (from, until) = typed.split_once(',').ok_or(FORM)?;
    match [end(from)?, end(until)?] {
        [Some(from), Some(until)] if from >= until => Err("the span must end after it starts"),
        ends => Ok(ends),
    }
}

/// The value of `--fail-above`.
fn percentage(typed: &str) -> Result<f64, &'static str> {
    let number = typed.strip_suffix('%').unwrap_or(typed).trim().parse::<f64>().ok();
    let number = number.filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or("give a percentage of zero or more, such as 10")
}

fn at_least_one() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

const SAMPLES: &str = "Choosing samples";

impl Shared {
    /// The folders to read source from. Only text for this user's eyes has it without being asked.
    pub(super) fn source_dirs(&self, is_private: bool) -> anyhow::Result<Vec<PathBuf>> {
        if let Some(missing) = self.source_dir.iter().find(|folder| !folder.is_dir()) {
            anyhow::bail!(
                "{}: there is no such folder; check the path given to --source-dir",
                missing.display()
            );
        }
        Ok(match self.source_dir[..] {
            _ if !is_private && !self.embed_source => Vec::new(),
            [] => vec![".".into()],
            _ => self.source_dir.clone(),
        })
    }

    pub(super) fn into_inputs(self, recordings: Vec<PathBuf>) -> Inputs {
        let [from, until] = self.time.unwrap_or_default();
        Inputs {
            recordings,
            dump: self.cfg,
            symfs: self.symfs,
            mapping: self.mapping,
            kallsyms: self.kallsyms,
            events: self.events.into_iter().filter(|event| !event.trim().is_empty()).collect(),
            primary_event: self.primary_event,
            filter: Filter {
                dsos: self.dso,
                pids: self.pid,
                tids: self.tid,
                comms: self.comm,
                cpus: self.cpu,
                from,
                until,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definitions_are_consistent() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
