//! The file itself: markup, styles, scripts and data, with nothing left to fetch.

use std::io::{self, Write};

use serde::Serialize;

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const STYLES: &[(&str, &str)] = embed![
    "theme.css",
    "frame.css",
    "tables.css",
    "graph.css",
    "flame.css",
    "narrow.css",
    "passes.css"
];
#[rustfmt::skip]
const MODULES: &[(&str, &str)] = embed![
    "activity.js", "address.js", "camera.js", "dom.js", "edge-labels.js", "figures.js",
    "flame-boxes.js", "flame-tree.js", "flame.js", "graph.js", "keys.js", "legend.js", "lines.js",
    "listing-rows.js", "listing.js", "main.js", "method.js", "methods.js", "minimap.js", "model.js",
    "moves.js", "notices.js", "overview.js", "pass-graph.js", "pass-model.js", "pass-moves.js",
    "pass-shapes.js", "passes.js", "paths.js", "scroller.js", "shapes.js", "signs.js", "source.js",
    "splitter.js", "summary.js", "tables.js", "toolbar.js",
];
const MARKUP: &str = include_str!("page/index.html");

/// `value` as JSON that cannot end the element it stands in, nor start a comment there.
pub(super) fn inert_json(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(serde_json::to_string(value)?.replace('<', "\\u003c"))
}

/// Each method has an element of its own, so that only those that are opened get parsed.
pub(super) fn write(
    overview: &str,
    flame: Option<&str>,
    methods: &[String],
    out: &mut impl Write,
) -> io::Result<()> {
    let (head, body) = MARKUP.split_once("</head>").expect("the markup has a head");
    let (body, end) = body.split_once("</body>").expect("the markup has a body");
    let styles: String = STYLES.iter().map(|&(_, text)| text).collect();
    writeln!(out, "{head}<style>\n{styles}</style>")?;
    writeln!(out, "<script type=\"importmap\">{}</script>\n</head>{body}", import_map()?)?;
    writeln!(out, "<script type=\"application/json\" id=\"report\">{overview}</script>")?;
    if let Some(flame) = flame {
        writeln!(out, "<script type=\"application/json\" id=\"stacks\">{flame}</script>")?;
    }
    for (number, method) in methods.iter().enumerate() {
        writeln!(
            out,
            "<script type=\"application/json\" id=\"method-{number}\">{method}</script>"
        )?;
    }
    write!(out, "<script type=\"module\">import \"page/main.js\";</script>\n</body>{end}")
}

/// Lets the browser link the modules as they are written, so that the build needs no bundler.
fn import_map() -> serde_json::Result<String> {
    let imports = MODULES.iter().map(|(name, text)| {
        let escaped = format!("{text}//# sourceURL={name}")
            .replace('%', "%25")
            .replace('#', "%23")
            .replace('\n', "%0A");
        (format!("page/{name}"), format!("data:text/javascript,{escaped}").into())
    });
    inert_json(&serde_json::json!({ "imports": serde_json::Map::from_iter(imports) }))
}
